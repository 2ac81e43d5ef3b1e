// Evicts stuck pods, and clears away the dead pods that kubelet has rejected.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call it for every version of a pod that has finished.
void NoteIfRejected(SchedulerState& state, const ClusterPod& pod);

// Call it about once a second, while leading.
void Heal(SchedulerState& state);

}  // namespace amvgpu
