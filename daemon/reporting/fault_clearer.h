#pragma once

#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// Carries out amvgpu.io/clear-fault. It removes the annotation first, so that one request can never
// clear a later fault.
class FaultClearer {
 public:
  FaultClearer(kube::Client& client, const NodeWatcher& watcher, InventoryMonitor& inventory,
               kube::Events& events);

 private:
  Status Serve();

  kube::Client& client_;
  const NodeWatcher& watcher_;
  InventoryMonitor& inventory_;
  kube::Events& events_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_node_;
};

}  // namespace amvgpu
