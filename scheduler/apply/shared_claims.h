// Pods that name the same ResourceClaims share one booking. The first of them to be bound holds it
// in the cache. The others follow it: they need no devices, but only its node. When the holder
// ends, a follower takes the booking over.
#pragma once

#include <memory>
#include <string>

#include "scheduler/apply/state.h"

namespace amvgpu {

// The requirements that the pod has beside those that share its claims. `node` is the one that it
// is bound to, or "". It also enters the pod among them.
std::shared_ptr<const PodRequirements> RequirementsAmongSharers(
    SchedulerState& state, const PodInfo& pod, std::shared_ptr<const PodRequirements> own,
    const std::string& node);

// For a pod that is being removed. Returns the key of those that remain, or "".
std::string LeaveSharers(SchedulerState& state, const PodInfo& pod);

// Call when a pod with this PodRequirements::shared_claims may have got or lost its booking.
void ReviewSharers(SchedulerState& state, const std::string& key);

// What goes into the pod's Binding.
Allocations BookingOf(const SchedulerState& state, const PodInfo& pod);

}  // namespace amvgpu
