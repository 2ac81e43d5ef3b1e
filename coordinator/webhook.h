// The mutating admission webhook: AdmissionReview in, AdmissionReview out.
#pragma once

#include "coordinator/shared_cluster.h"
#include "model/json.h"

namespace amvgpu {

json::value Review(SharedCluster& cluster, const json::value& review);

}  // namespace amvgpu
