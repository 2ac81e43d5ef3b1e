#pragma once

#include "daemon/cluster/node_view.h"
#include "daemon/options/options.h"
#include "daemon/state/grant_store.h"

namespace amvgpu {

// Removes the grants and files of pods that have ended, which kubelet never tells a plugin.
// A deleted pod keeps its grant until its last process is gone.
class Collector {
 public:
  Collector(const PluginOptions& options, const NodeView& view, GrantStore& store);

 private:
  // Returns whether some pod is still stopping.
  StatusOr<bool> Collect();

  const PluginOptions& options_;
  const NodeView& view_;
  GrantStore& store_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_pods_;
};

}  // namespace amvgpu
