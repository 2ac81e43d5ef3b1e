#pragma once

#include <array>

#include "base/clock.h"
#include "base/mutex.h"
#include "http/metrics.h"

namespace amvgpu {

// Times kubelet's calls for devices, and counts those that fail. Thread-safe.
class AllocationMeter {
 public:
  // For Allocate and NodePrepareResources. kubelet repeats the latter, so it never fails for good.
  void NoteAllocation(Deadline started, bool has_failed);
  void NoteRefusedStart();

  void Write(const std::string& node, http::Metrics& metrics) const;

 private:
  static constexpr std::array kBounds = {0.0025, 0.005, 0.01, 0.015, 0.025,
                                         0.05,   0.1,   0.25, 1.0,   5.0};

  mutable Mutex mutex_;
  std::array<double, kBounds.size()> within_ ABSL_GUARDED_BY(mutex_){};
  double calls_ ABSL_GUARDED_BY(mutex_) = 0;
  double seconds_ ABSL_GUARDED_BY(mutex_) = 0;
  double failures_ ABSL_GUARDED_BY(mutex_) = 0;
  double start_failures_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace amvgpu
