// What must happen to each card, from its modes and the declarations alone. So a restart at any
// step works out the same plan, and goes on.
#pragma once

#include <vector>

#include "api/node_status.h"
#include "api/partition_declarations.h"

namespace amvgpu {

// For each board: kNone, kApplied, kRefused, kNeedsReload, or kDraining if its compute mode must
// change. A declaration for all cards passes over those that have no modes or are excluded.
std::vector<Progress> PlanPartitions(const std::vector<PhysicalCard>& boards,
                                     const Declarations& declarations);

// An error names a card that is declared and that the node lacks.
Status CheckAddresses(const Declarations& declarations, const std::vector<PhysicalCard>& boards);

}  // namespace amvgpu
