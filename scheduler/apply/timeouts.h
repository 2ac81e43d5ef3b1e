#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Ends the reservations, evictions and back-offs that have timed out, and evicts gangs that do not
// start and the workloads of drained queues.
void ExpireTimeouts(SchedulerState& state);

}  // namespace amvgpu
