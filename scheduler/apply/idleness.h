// Slices that their nodes report as idle.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call it for each version of a bound pod.
void ObserveIdleness(SchedulerState& state, const PodInfo& pod, const ClusterPod& object);

// Call it about once a second, while leading.
void ReviewIdleness(SchedulerState& state, const Workload& workload);

}  // namespace amvgpu
