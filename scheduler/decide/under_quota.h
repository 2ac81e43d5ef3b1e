// Admission under a queue: quota and a real place for every pod, or nothing.
#pragma once

#include <vector>

#include "scheduler/cache/simulation.h"
#include "scheduler/decide/decision.h"

namespace amvgpu {

// In both, `pods` are waiting pods of one workload that has an active queue.
bool WouldBorrow(const Cache& cache, const std::vector<const PodInfo*>& pods);
Decision ScheduleUnderQuota(const Simulation& simulation, const std::vector<const PodInfo*>& pods);

}  // namespace amvgpu
