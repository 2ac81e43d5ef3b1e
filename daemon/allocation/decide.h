// From a pod's booking to its grant.
#pragma once

#include "daemon/allocation/holders.h"
#include "model/cu_mask.h"
#include "model/placement.h"

namespace amvgpu {

// Whether /etc/ld.so.preload is mounted into the pod's sliced containers.
bool WantsPreloadList(const Pod& pod);

// Checks the booking annotation against the containers' own limits, which the pod's author cannot
// get past a quota, and picks CUs. Fails only if the booking is invalid: a pod that lacks room
// is granted, and waits in PreStartContainer, which kubelet retries.
StatusOr<Grant> DecideGrant(const Pod& pod, const Allocations& allocations,
                            const Inventory& inventory, const Holders& holders);

// The most that the pod's slice may reach there, by its annotations; 0 if they name nothing.
MiB CeilingOf(const Pod& pod, const Device& device);

// Who has which CUs of a device, beside the slices of `grant`.
CuOccupancy OccupancyOf(const std::string& id, const Grant& grant, const Holders& holders);

// Gives a grant that is being rebuilt the masks that its pod's last resize has left.
void AdoptResizeReport(const Pod& pod, Grant& grant);

// For a pod that bypassed HAMi's scheduler: devices with free room or, if there are none, those
// that it would get on an empty node.
StatusOr<Allocations> PlaceHere(const Pod& pod, const Inventory& inventory, const Holders& holders);

// Whether the grant's pod may start, beside those that have started or were granted before it.
// kResourceExhausted names the device, the shortage and the holders.
Status CheckRoom(const Grant& grant, const Holders& holders, const Inventory& inventory);

}  // namespace amvgpu
