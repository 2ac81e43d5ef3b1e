// The limits of pods that burst, and their eviction when they do not give memory back.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call it for each version of a bound pod.
void ObserveBurst(SchedulerState& state, const PodInfo& pod, const ClusterPod& object);

// Call it about once a second, while leading.
void ReviewBursts(SchedulerState& state);

}  // namespace amvgpu
