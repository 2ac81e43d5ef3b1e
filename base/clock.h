#pragma once

#include <chrono>

namespace amvgpu {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Duration = std::chrono::milliseconds;

inline Deadline After(Duration duration) { return Clock::now() + duration; }

// Zero or less once the deadline has passed.
inline Duration TimeLeft(Deadline deadline) {
  return std::chrono::ceil<Duration>(deadline - Clock::now());
}

}  // namespace amvgpu
