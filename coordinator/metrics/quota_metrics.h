#pragma once

#include "coordinator/metrics/snapshot.h"
#include "http/metrics.h"

namespace amvgpu {

void WriteQuotaMetrics(const std::vector<QueueSnapshot>& queues, http::Metrics& metrics);

}  // namespace amvgpu
