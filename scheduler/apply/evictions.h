// Marks workloads for eviction. writes.h has them carried out.
#pragma once

#include <string>
#include <vector>

#include "scheduler/apply/state.h"
#include "scheduler/decide/decision.h"
#include "scheduler/decide/incomplete_gangs.h"

namespace amvgpu {

inline constexpr const char* kStartTimeout = "PodsReadyTimeout";

// Adds the pods that must stop to `stopping`. A victim that only has reservations just loses them.
void ChooseVictim(SchedulerState& state, const Victim& victim,
                  std::vector<const PodInfo*>& stopping);

// For no pre-emptor, so it need not wait for one's reservation.
void EvictNow(SchedulerState& state, const Workload& workload, const Condition& why);

// The same for one bound pod, without the rest of its gang.
void EvictOnePod(SchedulerState& state, const PodInfo& pod, const Condition& why);

// Has the gang's owner suspended, so that its waiting pods go, and keeps it so for a while.
void SuspendIncompleteGang(SchedulerState& state, const Yield& yield);

// Lets a chosen pod's eviction be carried out.
void OrderEviction(SchedulerState& state, const PodInfo& victim);

// Evicts a pod whose suspended owner does not stop it, and unmarks one that never left.
void ReviewEviction(SchedulerState& state, const PodInfo& pod);

}  // namespace amvgpu
