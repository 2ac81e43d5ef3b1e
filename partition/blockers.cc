#include "partition/blockers.h"

#include "base/collections.h"
#include "base/text.h"
#include "hardware/kfd_usage.h"

namespace amvgpu {

std::vector<Blocker> ListBlockers(const HardwareSources& sources, const PartitionHost& host) {
  std::vector<Blocker> blockers;
  for (const int pid : ListKfdProcesses(sources.sysfs_root)) {
    Blocker& blocker = blockers.emplace_back(
        Blocker{ReadGpuProcess(sources, pid).value_or(GpuProcess{.pid = pid, .ended = true})});
    const std::string& uid = blocker.process.owner.pod_uid;
    const std::optional<PodName> name = host.NameOfPod(uid);
    blocker.pod = name ? name->Text() : uid;
  }
  return blockers;
}

std::string ExplainBusy(const std::vector<Blocker>& blockers, const std::vector<CardUser>& users) {
  std::vector<std::string> suspects;
  std::vector<std::string> neighbours;
  for (const auto& [process, pod] : blockers) {
    const bool holds_another = FindBy(users, &CardUser::pod_uid, process.owner.pod_uid) != nullptr;
    (holds_another ? neighbours : suspects)
        .push_back(process.Describe() + (pod.empty() ? " outside any pod" : " in pod " + pod));
  }
  if (!suspects.empty()) return "the driver is kept busy by " + ListAFew(suspects);
  if (neighbours.empty()) return "the driver says that the card is busy, and lists no process";
  return "on this kernel any GPU user blocks every card; waiting for " + ListAFew(neighbours);
}

std::string ListAFew(std::vector<std::string> items) {
  constexpr size_t kFew = 5;
  if (items.size() <= kFew) return Join(items, ", ");
  const size_t more = items.size() - kFew;
  items.resize(kFew);
  return fmt::format("{} and {} more", Join(items, ", "), more);
}

}  // namespace amvgpu
