#pragma once

#include "http/metrics.h"
#include "policy/cluster.h"

namespace amvgpu {

void WriteQuotaMetrics(const Cluster& cluster, http::Metrics& metrics);

}  // namespace amvgpu
