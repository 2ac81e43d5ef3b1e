// Keeps each pod in the workload and the queue that the catalog assigns it.
#pragma once

#include "scheduler/apply/state.h"

namespace amvgpu {

// Call whenever what AssignQueue reads of the pod has changed.
void JoinWorkload(SchedulerState& state, const PodInfo& pod);
void LeaveWorkload(SchedulerState& state, const PodInfo& pod);

// Brings the quota tree and the workloads up to date with the catalog and the nodes.
void SyncQuotas(SchedulerState& state);

}  // namespace amvgpu
