#include "daemon/allocation/holder_lister.h"

#include "base/collections.h"
#include "hardware/cgroups.h"

namespace amvgpu {

StatusOr<ContainerShares> HolderLister::Take(const Inventory& inventory, Source source) const {
  SharedPods listed = std::make_shared<const std::vector<Pod>>();
  if (watcher_ != nullptr) {
    ASSIGN_OR_RETURN(listed, source == Source::kApiServer ? watcher_->ReadPodsNow(kube::Soon())
                                                          : watcher_->pods());
  }
  const std::vector<Pod>& pods = *listed;
  Grants grants;
  if (store_ != nullptr) {
    ASSIGN_OR_RETURN(grants, store_->Snapshot(After(std::chrono::seconds(1))));
  }
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, read_checkpoint_());
  NodeFacts facts{inventory, pods, checkpoint, mode_};
  // kubelet keeps an ended pod's entries until it admits the next.
  std::optional<PodCgroups> cgroups;
  for (const CheckpointEntry& entry : checkpoint) {
    if (FindBy(pods, &Pod::uid, entry.pod_uid) != nullptr) continue;
    if (!cgroups) cgroups = FindPodCgroups(cgroup_root_);
    const std::string* const cgroup = Find(*cgroups, entry.pod_uid);
    if (cgroup != nullptr && HasProcesses(*cgroup)) facts.still_running.insert(entry.pod_uid);
  }
  return SharesOf(ListHolders(grants, facts), inventory);
}

}  // namespace amvgpu
