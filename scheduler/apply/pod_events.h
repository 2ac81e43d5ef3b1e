// Brings the state up to date with pods as the API server has them.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// An older version than the one known is ignored. Returns null for a pod that is none of our
// business, or no longer.
const PodInfo* ObservePod(SchedulerState& state, const ClusterPod& object);
void ForgetPod(SchedulerState& state, std::string_view uid);

}  // namespace amvgpu
