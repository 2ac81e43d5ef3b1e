// The mutating admission webhook: AdmissionReview in, AdmissionReview out.
#pragma once

#include "coordinator/shared_cluster.h"
#include "kube/client.h"
#include "model/json.h"

namespace amvgpu {

json::value Review(SharedCluster& cluster, const json::value& review);

// For Projects and ClusterQueues. It asks the API server, so it blocks.
json::value ReviewQuota(kube::Client& client, SharedCluster& cluster, const json::value& review);

}  // namespace amvgpu
