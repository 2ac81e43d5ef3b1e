#pragma once

#include "scheduler/apply/state.h"
#include "scheduler/decide/decision.h"

namespace amvgpu {

// The one place where a decision takes effect. It must have been made on the cache as it is now.
void Apply(SchedulerState& state, Decision decision);

}  // namespace amvgpu
