// The mutating admission webhook: AdmissionReview in, AdmissionReview out.
#pragma once

#include "base/json.h"
#include "coordinator/core/shared_scheduler.h"
#include "kube/client.h"

namespace amvgpu {

json::value Review(SharedScheduler& scheduler, const json::value& review);

// For Projects and ClusterQueues. It asks the API server, so it blocks.
json::value ReviewQuota(kube::Client& client, SharedScheduler& scheduler,
                        const json::value& review);

}  // namespace amvgpu
