// The life of a move: from the reservation of a running pod's new place, through its eviction, to
// its replacement's taking that place. decide/moves.h decides them.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call it for each version of a bound pod.
void NoteMoveRequest(SchedulerState& state, const PodInfo& pod, const ClusterPod& object);

// Call it for each version of a pod without a node. Returns its requirements, which keep it to the
// reserved place if it replaces a moved pod.
std::shared_ptr<const PodRequirements> PinIfReplacement(
    SchedulerState& state, const PodInfo& pod, const std::shared_ptr<const PodRequirements>& own,
    bool is_new);

// Answers requests, and ends the moves that have come to nothing. Call it about once a second,
// while leading.
void ReviewMoves(SchedulerState& state);

// Lets a replacement go anywhere once its place is no longer reserved.
void ReviewPin(SchedulerState& state, const PodInfo& pod);

}  // namespace amvgpu
