// Who is let in, where, and at whose cost.
#pragma once

#include <optional>

#include "scheduler/cache/cache.h"
#include "scheduler/decide/decision.h"

namespace amvgpu {

// For a workload with pods that await a decision. Gives Admit or Wait.
Decision Schedule(const Cache& cache, const Workload& workload);

// Schedule's first step: what keeps the workload out, whatever room there is.
std::optional<Wait> WhyNotNow(const Cache& cache, const Workload& workload);

// A nominated pod without a queue need not wait for slow victims when room has appeared elsewhere.
std::optional<Admit> MoveToFreeRoom(const Cache& cache, const PodInfo& pod);

}  // namespace amvgpu
