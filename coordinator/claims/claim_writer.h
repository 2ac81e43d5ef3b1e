#pragma once

#include <vector>

#include "api/claim_allocation.h"
#include "coordinator/claims/claim_store.h"
#include "kube/client.h"

namespace amvgpu {

// Creates and allocates the pod's claims, and reserves them for it. It is safe to repeat, also with
// other devices, as long as the pod is not bound.
Status AllocateClaims(kube::Client& client, const ClaimStore& store, const Pod& pod,
                      const std::vector<ClaimAllocation>& claims, const ClaimSharing& sharing,
                      Deadline deadline);

}  // namespace amvgpu
