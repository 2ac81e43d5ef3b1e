// When a card may be probed or read without keeping it from sleeping. No I/O.
#pragma once

#include "base/clock.h"
#include "hardware/power.h"

namespace amvgpu {

// Opening a card's render node wakes it and restarts its idle timer, and on older kernels so does
// reading a sensor. So a sleeping card is left alone. One that is awake is left alone for longer
// than the timer runs: if it is still awake then, something else uses it.
inline bool MayTouchIdleCard(const PowerState& power, Deadline last_touched, Deadline now) {
  constexpr auto kTimeToFallAsleep = std::chrono::seconds(2);  // the kernel rounds its timer up
  if (power.is_asleep) return false;
  return !power.sleeps_after || last_touched == Deadline() ||
         now >= last_touched + *power.sleeps_after + kTimeToFallAsleep;
}

}  // namespace amvgpu
