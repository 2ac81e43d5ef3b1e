#pragma once

#include "daemon/cluster/node_view.h"
#include "daemon/inventory/monitor.h"

namespace amvgpu {

// Carries out amvgpu.io/clear-fault. It removes the annotation first, so that one request can never
// clear a later fault.
class FaultClearer {
 public:
  FaultClearer(kube::Client& client, const NodeView& view, InventoryMonitor& inventory,
               kube::Events& events);

 private:
  Status Serve();

  kube::Client& client_;
  const NodeView& view_;
  InventoryMonitor& inventory_;
  kube::Events& events_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_node_;
};

}  // namespace amvgpu
