// Where kubelet picks the devices itself, no grant is stored, and its checkpoint stands in for one.
#pragma once

#include <vector>

#include "api/pod.h"
#include "daemon/allocation/checkpoint.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

// For each pod to which kubelet has given whole partitions: a started grant with one container that
// has each of them once. A pod that is not among `pods` has no name.
Grants GrantsOfExclusivePartitions(const Checkpoint& checkpoint, const Inventory& inventory,
                                   const std::vector<Pod>& pods);

}  // namespace amvgpu
