#pragma once

#include "base/mutex.h"
#include "coordinator/metrics/snapshot.h"
#include "http/metrics.h"

namespace amvgpu {

// The scheduler's metrics. Thread-safe.
class SchedulerMetrics {
 public:
  explicit SchedulerMetrics(SharedScheduler& scheduler) : scheduler_(scheduler) {}

  // While a long decision holds the scheduler, it writes what the last scrape saw.
  void Write(http::Metrics& metrics);

 private:
  SharedScheduler& scheduler_;
  Mutex mutex_;
  // Responses that are still being sent share it.
  std::shared_ptr<const MetricsSnapshot> last_ ABSL_GUARDED_BY(mutex_) =
      std::make_shared<MetricsSnapshot>();
};

}  // namespace amvgpu
