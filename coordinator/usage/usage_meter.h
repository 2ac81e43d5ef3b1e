#pragma once

#include <optional>

#include "base/log.h"
#include "base/worker.h"
#include "coordinator/core/leadership.h"
#include "coordinator/usage/usage_batches.h"
#include "http/metrics.h"

namespace amvgpu {

// Counts GPU time while this replica leads, and adds it to the day's UsageRecord. Only a leader
// counts, and only from its first sample on, so no moment is counted twice. Thread-safe.
class UsageMeter {
 public:
  UsageMeter(kube::Client& client, SharedScheduler& scheduler, const Leadership& leadership,
             std::string identity);

  // Of the days that this leader has written to, as they are stored.
  UsageByDay RecentUsageOf(const std::string& ns) const;
  void Write(http::Metrics& metrics) const;

 private:
  Duration Sample();
  Duration Store();

  kube::Client& client_;
  SharedScheduler& scheduler_;
  const Leadership& leadership_;
  const std::string identity_;

  mutable Mutex mutex_;
  std::shared_ptr<UsageBatches> batches_ ABSL_GUARDED_BY(mutex_);  // null on a standby
  UsageByDay stored_ ABSL_GUARDED_BY(mutex_);
  UsageRows since_start_ ABSL_GUARDED_BY(mutex_);
  std::map<UsageKey, Deadline> counted_at_ ABSL_GUARDED_BY(mutex_);

  std::optional<Deadline> sampled_at_;
  log::Problem problem_;
  Worker sampler_;
  Worker writer_;
};

}  // namespace amvgpu
