#pragma once

#include "daemon/allocation/grant_store.h"
#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"
#include "daemon/options.h"

namespace amvgpu {

// Removes the grants and files of pods that have ended, which kubelet never tells a plugin.
// A deleted pod keeps its grant until its last process is gone.
class Collector {
 public:
  Collector(const PluginOptions& options, const InventoryMonitor& inventory,
            const NodeWatcher& watcher, GrantStore& store);

 private:
  // Rebuilds lost grants, and returns the UIDs of all pods that have a grant or files.
  StatusOr<std::vector<std::string>> TakeStock(const std::vector<Pod>& pods);
  // Returns whether some pod is still stopping.
  StatusOr<bool> Collect();

  const PluginOptions& options_;
  const InventoryMonitor& inventory_;
  const NodeWatcher& watcher_;
  GrantStore& store_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_pods_;
};

}  // namespace amvgpu
