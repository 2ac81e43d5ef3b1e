// The mutating admission webhook: AdmissionReview in, AdmissionReview out.
#pragma once

#include "base/json.h"
#include "coordinator/claims/claim_store.h"
#include "coordinator/core/shared_scheduler.h"
#include "kube/client.h"

namespace amvgpu {

// For pods. Under delivery through DRA it may ask the API server for a pod's claims, and so block.
json::value Review(SharedScheduler& scheduler, const ClaimStore& claims, const json::value& review);

// For a change to a pod's containers. It allows all.
json::value ReviewUpdate(const json::value& review);

// For ResourceClaims and their templates. See EncodeCapacityRequests.
json::value ReviewClaim(const json::value& review);

// For Projects and ClusterQueues. It asks the API server, so it blocks.
json::value ReviewQuota(kube::Client& client, SharedScheduler& scheduler,
                        const json::value& review);

}  // namespace amvgpu
