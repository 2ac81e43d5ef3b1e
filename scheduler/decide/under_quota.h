// Admission under a queue: quota and a real place for every pod, or nothing.
#pragma once

#include <vector>

#include "scheduler/cache/simulation.h"
#include "scheduler/decide/decision.h"
#include "scheduler/decide/flavors.h"

namespace amvgpu {

// In all of these, the pods are waiting pods of one workload that has an active queue.

QuotaPosition PositionOf(const Cache& cache, const PodSets& sets);

// The first choice of flavors for each set of device kinds, with the best first and refused ones
// last.
std::vector<FlavorChoice> FirstChoices(const Simulation& simulation, const PodSets& sets);

Decision ScheduleUnderQuota(const Simulation& simulation, const PodSets& sets);

}  // namespace amvgpu
