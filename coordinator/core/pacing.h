#pragma once

#include <algorithm>

#include "base/clock.h"

namespace amvgpu {

// How long a periodic task rests after `work`, so that it takes half a percent of a core however
// large the cluster is. The limits go before that.
inline Duration RestAfter(Clock::duration work, Duration shortest, Duration longest) {
  constexpr int kRestPerWork = 200;
  return std::max(shortest, std::min(std::chrono::ceil<Duration>(kRestPerWork * work), longest));
}

}  // namespace amvgpu
