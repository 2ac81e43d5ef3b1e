// Defragmentation: which running pods to restart elsewhere, and where.
#pragma once

#include "scheduler/decide/placer.h"

namespace amvgpu {

// Places the workload's pods where the fewest movable pods must make way, and returns those as
// victims that each have a new place. `placer` was made on `base`, and has no victims so far.
std::optional<std::vector<Victim>> PlaceByMoving(const Simulation& base, const Workload& workload,
                                                 Placer& placer);

// The moves that leave the most devices without a pod, as far as emptying those with the fewest
// pods first can find them. No pod goes to a device that is idle.
std::vector<Victim> PlanDefragmentation(const Cache& cache);

// For a move that someone has asked for. An error says why the pod stays.
StatusOr<Victim> DecideMove(const Cache& cache, const PodInfo& pod, const MoveTarget& target);

}  // namespace amvgpu
