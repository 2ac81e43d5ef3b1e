#include "partition/drain.h"

#include "api/names.h"
#include "api/registration.h"
#include "base/collections.h"
#include "partition/blockers.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

// A pod that was placed just before the card was withheld shows up within this time. HAMi rereads
// its nodes every 15 s, and without the API server a pod shows only by its cgroup.
Duration SettlingTime(const PartitionContext& context) {
  return seconds(context.is_under_hami ? 20 : !context.host.HasApiServer() ? 10 : 2);
}

std::vector<CardUser> PodsOn(const std::string& address, std::vector<CardUser> users) {
  std::erase_if(users, [&](const CardUser& it) { return it.address != address; });
  return users;
}

}  // namespace

bool Drain::SchedulersKnow() const {
  if (!context_.host.HasApiServer()) return true;
  const std::optional<ClusterNode> node = context_.host.Node();
  if (!node) return false;
  const std::vector<Device> cards = DecodeDevices(ValueOf(node->annotations, names::kRegistration))
                                        .value_or(std::vector<Device>());
  return FindIf(cards, [&](const Device& card) {
           return card.address == address_ && card.healthy;
         }) == nullptr;
}

std::string Drain::Advance() {
  settled_at_ =
      SchedulersKnow() ? std::min(settled_at_, After(SettlingTime(context_))) : Deadline::max();
  const StatusOr<std::vector<CardUser>> users = context_.host.Users(/*ask_api_server=*/false);
  if (!users.ok()) return "cannot tell who holds the card: " + Message(users.status());
  if (const std::vector<CardUser> pods = PodsOn(address_, *users); !pods.empty())
    return AskToLeave(pods);
  return Clock::now() < settled_at_ ? "waiting for schedulers to stop placing pods on the card"
                                    : "";
}

bool Drain::IsSurelyEmpty() const {
  const StatusOr<std::vector<CardUser>> users = context_.host.Users(/*ask_api_server=*/true);
  return users.ok() && PodsOn(address_, *users).empty();
}

std::string Drain::AskToLeave(const std::vector<CardUser>& pods) {
  // Not before it has settled, or a replacement could land on this very card.
  const bool evicts = context_.options.evict && context_.host.HasApiServer() &&
                      Clock::now() >= std::max(settled_at_, next_eviction_);
  if (evicts) {
    next_eviction_ = After(seconds(5));
    eviction_problem_.clear();
  }
  std::vector<std::string> waited_for;
  for (const CardUser& pod : pods) {
    waited_for.push_back(pod.pod.name.empty() ? pod.pod_uid : pod.pod.Text());
    if (pod.leaving) continue;
    if (told_.insert(pod.pod_uid).second) {
      context_.events.WarnPod(
          pod.pod, pod.pod_uid, "GPUPartitionWaiting",
          fmt::format("GPU {} changes to {}, {}", address_, mode_,
                      context_.options.evict ? "so this pod will be evicted"
                                             : "and waits for this pod to end"));
    }
    const Status status = evicts ? context_.host.Evict(pod) : OkStatus();
    if (!status.ok() && status.code() != StatusCode::kNotFound)
      eviction_problem_ = fmt::format("; cannot evict {}: {}", pod.pod.Text(), Message(status));
  }
  return fmt::format("waiting for pod{} {}{}", pods.size() == 1 ? "" : "s", ListAFew(waited_for),
                     eviction_problem_);
}

}  // namespace amvgpu
