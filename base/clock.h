#pragma once

#include <chrono>
#include <cstdint>

namespace amvgpu {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Duration = std::chrono::milliseconds;

inline Deadline After(Duration duration) { return Clock::now() + duration; }

// Milliseconds since 1970. Unlike Clock, it can jump.
inline std::int64_t CalendarNow() {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

// Zero or less once the deadline has passed.
inline Duration TimeLeft(Deadline deadline) {
  return std::chrono::ceil<Duration>(deadline - Clock::now());
}

}  // namespace amvgpu
