#include "partition/drain.h"

#include "api/names.h"
#include "base/collections.h"
#include "partition/blockers.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

// A pod that was placed just before the card was withheld shows up within this time. HAMi rereads
// its nodes every 15 s, and without the API server a pod shows only by its cgroup.
Duration SettlingTime(const Surroundings& around) {
  return seconds(around.options.offer.mode == Mode::kHami ? 20
                 : around.watcher == nullptr              ? 10
                                                          : 2);
}

}  // namespace

bool Drain::SchedulersKnow() const {
  if (around_.watcher == nullptr) return true;
  const std::optional<ClusterNode> node = around_.watcher->node();
  if (!node) return false;
  const std::vector<Device> cards = DecodeDevices(ValueOf(node->annotations, names::kRegistration))
                                        .value_or(std::vector<Device>());
  return FindIf(cards, [&](const Device& card) {
           return card.address == address_ && card.healthy;
         }) == nullptr;
}

std::string Drain::Advance() {
  settled_at_ =
      SchedulersKnow() ? std::min(settled_at_, After(SettlingTime(around_))) : Deadline::max();
  const StatusOr<ContainerShares> shares = around_.holders.Take(*around_.inventory.inventory());
  if (!shares.ok()) return "cannot tell who holds the card: " + Message(shares.status());
  if (const ContainerShares pods = PodsOn(address_, *shares); !pods.empty()) return SeeOff(pods);
  return Clock::now() < settled_at_ ? "waiting for schedulers to stop placing pods on the card"
                                    : "";
}

bool Drain::IsSurelyEmpty() const {
  const StatusOr<ContainerShares> shares =
      around_.holders.Take(*around_.inventory.inventory(), HolderLister::Source::kApiServer);
  return shares.ok() && PodsOn(address_, *shares).empty();
}

std::string Drain::SeeOff(const ContainerShares& pods) {
  // Not before it has settled, or a replacement could land on this very card.
  const bool evicts = around_.options.partitions.evict && around_.client != nullptr &&
                      Clock::now() >= std::max(settled_at_, next_eviction_);
  if (evicts) {
    next_eviction_ = After(seconds(5));
    eviction_problem_.clear();
  }
  std::vector<std::string> waited_for;
  for (const ContainerShare& pod : pods) {
    waited_for.push_back(pod.pod.name.empty() ? pod.pod_uid : pod.pod.Text());
    if (pod.leaving) continue;
    if (told_.insert(pod.pod_uid).second) {
      around_.events.WarnPod(
          pod.pod, pod.pod_uid, "GPUPartitionWaiting",
          fmt::format("GPU {} changes to {}, {}", address_, mode_,
                      around_.options.partitions.evict ? "so this pod will be evicted"
                                                       : "and waits for this pod to end"));
    }
    const Status status =
        evicts ? around_.client->CreateOnce(kube::PodPath(pod.pod) + "/eviction",
                                            kube::EvictionOf(pod.pod, pod.pod_uid), kube::Soon())
               : OkStatus();
    if (!status.ok() && status.code() != StatusCode::kNotFound)
      eviction_problem_ = fmt::format("; cannot evict {}: {}", pod.pod.Text(), Message(status));
  }
  return fmt::format("waiting for pod{} {}{}", pods.size() == 1 ? "" : "s", ListAFew(waited_for),
                     eviction_problem_);
}

}  // namespace amvgpu
