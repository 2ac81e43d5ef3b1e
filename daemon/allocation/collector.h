#pragma once

#include "daemon/allocation/grant_store.h"
#include "daemon/allocation/preparer.h"
#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// Unprepares the pods that have ended, which kubelet never tells a device plugin, and
// tells a DRA driver only for the last pod of a claim.
// A deleted pod keeps its grant until its last process is gone.
class Collector {
 public:
  Collector(std::string cgroup_root, CheckpointReader read_checkpoint,
            const InventoryMonitor& inventory, const NodeWatcher& watcher, GrantStore& store,
            Preparer& preparer);

 private:
  // Rebuilds lost grants and limits, and returns the UIDs of all pods that have a grant or files.
  StatusOr<std::vector<std::string>> ListPreparedPods(const std::vector<Pod>& pods);
  // Returns whether some pod is still stopping.
  StatusOr<bool> Collect();

  const std::string cgroup_root_;
  const CheckpointReader read_checkpoint_;
  const InventoryMonitor& inventory_;
  const NodeWatcher& watcher_;
  GrantStore& store_;
  Preparer& preparer_;
  Deadline check_limits_at_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_pods_;
};

}  // namespace amvgpu
