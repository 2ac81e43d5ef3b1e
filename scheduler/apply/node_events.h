// What a change of a Node object sets off.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Also wakes the pods past the gate that the node has begun to suit. Without queueing hints, as
// before Kubernetes 1.32, kube-scheduler would leave them for five minutes: its test for retrying a
// pod counts amd.com/gpumem and amd.com/gpucores, which no node has.
void ObserveNode(SchedulerState& state, const ClusterNode& object, NodeDevices offer);

}  // namespace amvgpu
