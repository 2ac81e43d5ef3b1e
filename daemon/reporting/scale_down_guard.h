#pragma once

#include "base/log.h"
#include "base/worker.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// Keeps autoscalers from removing the node while it has GPU pods. They judge a node by its CPU and
// memory, or by amd.com/gpu, of which one slice takes only a small part.
class ScaleDownGuard {
 public:
  // Unless it `is_enabled`, it only ends the protection that an earlier plugin has set.
  ScaleDownGuard(bool is_enabled, kube::Client& client, const NodeWatcher& watcher);

 private:
  Status Guard();

  const bool is_enabled_;
  kube::Client& client_;
  const NodeWatcher& watcher_;
  log::Problem problem_;
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
