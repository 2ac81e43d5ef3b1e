#include "daemon/allocation/allocation_meter.h"

namespace amvgpu {

void AllocationMeter::NoteAllocation(Deadline started, bool has_failed) {
  const double seconds = std::chrono::duration<double>(Clock::now() - started).count();
  const MutexLock lock(mutex_);
  for (size_t i = 0; i < kBounds.size(); ++i) {
    if (seconds <= kBounds[i]) ++within_[i];
  }
  ++calls_;
  seconds_ += seconds;
  if (has_failed) ++failures_;
}

void AllocationMeter::NoteRefusedStart() {
  const MutexLock lock(mutex_);
  ++start_failures_;
}

void AllocationMeter::Write(const std::string& node, http::Metrics& metrics) const {
  const MutexLock lock(mutex_);
  const http::Metrics::Labels labels = {{"node", node}};
  metrics.Histogram("amvgpu_allocate_seconds",
                    "How long kubelet's Allocate and NodePrepareResources calls took.");
  for (size_t i = 0; i < kBounds.size(); ++i)
    metrics.Add(within_[i], labels, {{"le", fmt::format("{}", kBounds[i])}}, "_bucket");
  metrics.Add(calls_, labels, {{"le", "+Inf"}}, "_bucket");
  metrics.Add(seconds_, labels, {}, "_sum");
  metrics.Add(calls_, labels, {}, "_count");
  metrics.Counter("amvgpu_allocate_failures_total",
                  "Allocate calls that the plugin rejected. A bare pod then fails; a pod with a "
                  "controller may stay Pending instead.");
  metrics.Add(failures_, labels);
  metrics.Counter("amvgpu_prestart_failures_total",
                  "Container starts that were refused. kubelet tries them again.");
  metrics.Add(start_failures_, labels);
}

}  // namespace amvgpu
