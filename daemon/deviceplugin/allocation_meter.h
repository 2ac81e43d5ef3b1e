#pragma once

#include <array>

#include "base/mutex.h"
#include "daemon/deviceplugin/allocator.h"
#include "http/metrics.h"

namespace amvgpu {

// Times Allocate, and counts the calls of kubelet that fail. Thread-safe.
class AllocationMeter {
 public:
  // Passes each call on to `inner`.
  class Metered final : public Allocator {
   public:
    Metered(AllocationMeter& meter, Allocator& inner) : meter_(meter), inner_(inner) {}

    SlotIds Prefer(const SlotIds& available, const SlotIds& required, size_t count) override {
      return inner_.Prefer(available, required, count);
    }
    StatusOr<Setup> Allocate(const SlotIds& slots) override;
    Status PreStart(const SlotIds& slots) override;

   private:
    AllocationMeter& meter_;
    Allocator& inner_;
  };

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
