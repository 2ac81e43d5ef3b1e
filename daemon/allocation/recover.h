// Rebuilds a grant whose file is lost or damaged. The pod's booking and the answers that kubelet
// has stored say all that it did. For a pod by claim, its annotation says which CUs it has.
#pragma once

#include <optional>

#include "api/pod.h"
#include "daemon/allocation/checkpoint.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/allocation/holders.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

// Nothing unless kubelet has our answer, for this very pod, for each of its sliced containers.
std::optional<Grant> RecoverGrant(const Pod& pod, const Checkpoint& checkpoint,
                                  const Inventory& inventory, const StateLayout& state);

// For a pod by claim: a copy of the grant of a pod that shares its claims, since kubelet prepares
// those only once; or else the grant that it must have had. Nothing if it was never prepared.
std::optional<Grant> RecoverClaimGrant(const Pod& pod, const Grants& grants,
                                       const NodeFacts& facts);

// Does either for each of the pods that has not ended and has no grant.
void RecoverGrants(const std::vector<Pod>& pods, const Checkpoint& checkpoint,
                   const Inventory& inventory, const StateLayout& state,
                   GrantStore::Access& access);

}  // namespace amvgpu
