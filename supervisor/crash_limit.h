#pragma once

#include <vector>

#include "base/clock.h"

namespace amvgpu {

// A plugin that keeps crashing is left to kubelet, whose back-off shows in the pod's status.
class CrashLimit {
 public:
  // Notes a crash, and returns whether to start the plugin again.
  bool AllowsRestartAt(Deadline now) {
    constexpr size_t kMostInAMinute = 5;
    std::erase_if(crashes_, [&](Deadline it) { return now > it + std::chrono::minutes(1); });
    crashes_.push_back(now);
    return crashes_.size() <= kMostInAMinute;
  }

 private:
  std::vector<Deadline> crashes_;
};

}  // namespace amvgpu
