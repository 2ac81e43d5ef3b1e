#pragma once

#include "daemon/cluster/node_view.h"
#include "daemon/inventory/monitor.h"

namespace amvgpu {

// Keeps hami.io/node-amd-register right. It writes only when the annotation differs.
class Publisher {
 public:
  Publisher(kube::Client& client, const NodeView& view, const InventoryMonitor& inventory);

 private:
  Duration Publish();

  kube::Client& client_;
  const NodeView& view_;
  const InventoryMonitor& inventory_;
  Deadline next_write_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_node_;
  ChangeSignal::Subscription on_inventory_;
};

}  // namespace amvgpu
