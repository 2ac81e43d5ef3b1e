// Brings the state up to date with pods as the API server has them.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// An older version than the one known is ignored. Returns null for a pod that is none of our
// business, or no longer.
const PodInfo* ObservePod(SchedulerState& state, const ClusterPod& object);
// A deleted pod on a node that is down stays until the node is back. As in Kubernetes' own quotas,
// it stops counting at the end of its grace period.
void ReviewLoss(SchedulerState& state, const PodInfo& pod);

void ForgetPod(SchedulerState& state, std::string_view uid);

// Has the waiting pods tried again if the state of the node's plugin has changed.
void ReviewPlugin(SchedulerState& state, const NodeInfo& node);

}  // namespace amvgpu
