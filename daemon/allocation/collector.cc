#include "daemon/allocation/collector.h"

#include "api/names.h"
#include "base/collections.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/recover.h"
#include "hardware/cgroups.h"

namespace amvgpu {
namespace {

void DropLivePods(std::vector<std::string>& uids, const std::vector<Pod>& pods) {
  std::erase_if(uids, [&](const std::string& uid) {
    const Pod* const pod = FindBy(pods, &Pod::uid, uid);
    return pod != nullptr && !pod->finished();
  });
  for (const Pod& pod : pods) {
    if (!uids.empty() && !pod.finished() && IsByClaim(pod)) std::erase(uids, ClaimIdOf(pod));
  }
}

}  // namespace

Collector::Collector(std::string cgroup_root, CheckpointReader read_checkpoint,
                     const InventoryMonitor& inventory, const NodeWatcher& watcher,
                     GrantStore& store, Preparer& preparer)
    : cgroup_root_(std::move(cgroup_root)),
      read_checkpoint_(std::move(read_checkpoint)),
      inventory_(inventory),
      watcher_(watcher),
      store_(store),
      preparer_(preparer),
      on_pods_(watcher.pods_changed().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start(
      [this](const std::stop_token&) -> Duration {
        const StatusOr<bool> some_are_stopping = Collect();
        problem_.Report(
            Message(WithContext(some_are_stopping.status(),
                                "cannot free the GPU allocations of pods that have ended")));
        if (!some_are_stopping.ok()) return std::chrono::seconds(5);
        return *some_are_stopping ? Duration(250) : std::chrono::minutes(1);
      },
      /*shortest_rest=*/Duration(200));
}

StatusOr<std::vector<std::string>> Collector::ListPreparedPods(const std::vector<Pod>& pods) {
  ASSIGN_OR_RETURN(GrantStore::Access access, store_.Lock(kube::Soon()));
  std::vector<std::string> uids = store_.ListPodFolders();
  const auto has_lost_its_grant = [&](const Pod& pod) {
    return !pod.finished() && !access.grants().contains(pod.uid) &&
           (IsByClaim(pod) || Contains(uids, pod.uid) ||
            pod.annotations.contains(names::kEnforcedBy));
  };
  if (FindIf(pods, has_lost_its_grant) != nullptr)
    RecoverGrants(pods, read_checkpoint_().value_or(Checkpoint()), *inventory_.inventory(),
                  store_.layout(), access);
  if (Clock::now() >= check_limits_at_ &&
      preparer_.RestoreLimits(*inventory_.inventory(), access).ok())
    check_limits_at_ = After(std::chrono::seconds(30));
  for (const auto& [uid, grant] : access.grants()) {
    if (SharesClaims(grant)) std::erase(uids, grant.claim_id);
    if (!Contains(uids, uid)) uids.push_back(uid);
  }
  return uids;
}

StatusOr<bool> Collector::Collect() {
  const StatusOr<SharedPods> cached = watcher_.pods();
  if (!cached.ok()) return false;  // the first list wakes us
  ASSIGN_OR_RETURN(std::vector<std::string> ended, ListPreparedPods(**cached));
  DropLivePods(ended, **cached);
  size_t stopping = 0;
  if (!ended.empty()) {
    const PodCgroups cgroups = FindPodCgroups(cgroup_root_);
    stopping = std::erase_if(ended, [&](const std::string& uid) {
      return cgroups.contains(uid) && HasProcesses(cgroups.at(uid));
    });
  }
  if (!ended.empty()) {
    // The cache may not have heard of a pod that was admitted a moment ago.
    ASSIGN_OR_RETURN(const SharedPods current, watcher_.ReadPodsNow(kube::Soon()));
    DropLivePods(ended, *current);
  }
  RETURN_IF_ERROR(preparer_.Unprepare(ended, kube::Soon()));
  return stopping > 0;
}

}  // namespace amvgpu
