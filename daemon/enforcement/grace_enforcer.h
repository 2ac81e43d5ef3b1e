#pragma once

#include "daemon/inventory/node_watcher.h"
#include "hardware/discoverer.h"
#include "kube/events.h"

namespace amvgpu {

// Whether the coordinator has asked us to end this pod. The annotation holds the pod's UID, so a
// copy of the pod is not affected.
bool IsGraceOver(const Pod& pod);

// Kills the processes of pre-empted pods that outlive coordinator.longestGraceSeconds. kubelet
// does not shorten a stop that is under way, so a victim could otherwise keep its GPU for as long
// as its own terminationGracePeriodSeconds.
class GraceEnforcer {
 public:
  GraceEnforcer(HardwareSources sources, const NodeWatcher& watcher, kube::Events& events);

 private:
  Duration KillOverduePods();

  const HardwareSources sources_;
  const NodeWatcher& watcher_;
  kube::Events& events_;
  log::Problem problem_;
  Worker worker_;
  ChangeSignal::Subscription on_stopping_pods_;
};

}  // namespace amvgpu
