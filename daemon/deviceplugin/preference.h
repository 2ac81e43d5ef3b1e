// Answers to GetPreferredAllocation.
#pragma once

#include <string>
#include <vector>

#include "daemon/deviceplugin/records.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

// One slot on each of these cards where possible. Slots are mere counters, but kubelet's topology
// manager and the readers of pod-resources take them for the real cards.
SlotIds PreferCards(const std::vector<std::string>& card_ids, const SlotIds& available,
                    const SlotIds& required, size_t count, const Inventory& inventory);

// `available`, less the slots that kubelet has forgotten giving to pods that have not ended.
SlotIds TrulyFree(SlotIds available, const Checkpoint& checkpoint, const std::vector<Pod>& pods);

// For whole GPUs: the closest together, or with `spread` the farthest apart. Among equals, binpack
// takes those with the fewest free neighbours, which keeps whole hives and cards free.
SlotIds PreferByTopology(const SlotIds& available, const SlotIds& required, size_t count,
                         const Inventory& inventory, bool spread);

}  // namespace amvgpu
