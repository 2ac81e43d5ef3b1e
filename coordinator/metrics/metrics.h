#pragma once

#include "http/metrics.h"
#include "policy/cluster.h"

namespace amvgpu {

// A standby gives only our own few series, so that sums over replicas stay true.
void WriteMetrics(const Cluster& cluster, http::Metrics& metrics);

}  // namespace amvgpu
