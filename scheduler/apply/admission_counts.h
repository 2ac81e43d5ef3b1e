// What an admission leaves behind for people: counts for metrics and usage, and an event.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call it before the workload has started.
void CountAdmission(SchedulerState& state, const Workload& workload);

// Call it before the victims are leaving. Those that already are do not count again.
void CountPreemptions(SchedulerState& state, const PodInfo& preemptor,
                      const std::vector<const Workload*>& victims);

}  // namespace amvgpu
