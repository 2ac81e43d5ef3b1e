// Smaller pods may pass a waiting workload only for a while. From then on its room is kept as it
// frees.
#pragma once

#include <optional>
#include <vector>

#include "scheduler/decide/placer.h"

namespace amvgpu {

// Adds to the simulation the room that is kept for workloads with a better right than these pods'.
// Returns those reservations.
std::vector<const BackfillReservation*> HeedBackfill(Simulation& simulation, const PodSets& sets);

// Completes the decision that a workload waits for room: with a reservation if it has waited long
// enough, and else with the time at which it will have. `simulation` heeds the others'
// reservations.
void ReserveBackfill(const Simulation& simulation, const PodSets& sets, Wait& wait);

}  // namespace amvgpu
