// What nodes report of room that pods hold without having booked it, or have booked without using
// it: bursts and idle slices.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call it for each version of a bound pod.
void ObserveUse(SchedulerState& state, const PodInfo& pod, const ClusterPod& object);

// Call these about once a second, while leading.
void ReviewIdleness(SchedulerState& state, const Workload& workload);
void ReviewBursts(SchedulerState& state);

}  // namespace amvgpu
