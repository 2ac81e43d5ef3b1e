// From a pod's booking to its grant.
#pragma once

#include "daemon/allocation/holdings.h"
#include "model/placement.h"

namespace amvgpu {

// Checks the booking annotation against the containers' own limits, which the pod's author cannot
// get past a quota, and picks CUs. Fails only if the booking is invalid: a pod that lacks room
// is granted, and waits in PreStartContainer, which kubelet retries.
StatusOr<Grant> DecideGrant(const Pod& pod, const Booking& booking, const Inventory& inventory,
                            const Holdings& holdings);

// The pod's annotation, as one list for each container.
StatusOr<Booking> ReadBooking(const Pod& pod);

// For a pod that bypassed HAMi's scheduler: cards with free room or, if there are none, those that
// it would get on an empty node. `pods` are the node's, whose bookings count even before Allocate.
StatusOr<Booking> PlaceHere(const Pod& pod, const Inventory& inventory, const Holdings& holdings,
                            const std::vector<Pod>& pods);

}  // namespace amvgpu
