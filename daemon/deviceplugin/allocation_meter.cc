#include "daemon/deviceplugin/allocation_meter.h"

#include "base/clock.h"

namespace amvgpu {

StatusOr<Setup> AllocationMeter::Metered::Allocate(const SlotIds& slots) {
  const Deadline start = Clock::now();
  StatusOr<Setup> setup = inner_.Allocate(slots);
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  const MutexLock lock(meter_.mutex_);
  for (size_t i = 0; i < kBounds.size(); ++i) {
    if (seconds <= kBounds[i]) ++meter_.within_[i];
  }
  ++meter_.calls_;
  meter_.seconds_ += seconds;
  if (!setup.ok() || setup->refuses()) ++meter_.failures_;
  return setup;
}

Status AllocationMeter::Metered::PreStart(const SlotIds& slots) {
  Status status = inner_.PreStart(slots);
  const MutexLock lock(meter_.mutex_);
  if (!status.ok()) ++meter_.start_failures_;
  return status;
}

void AllocationMeter::Write(const std::string& node, http::Metrics& metrics) const {
  const MutexLock lock(mutex_);
  const http::Metrics::Labels labels = {{"node", node}};
  metrics.Histogram("amvgpu_allocate_seconds", "How long kubelet's Allocate calls took.");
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
