// Runtime power management: an idle Radeon card is switched off until something uses it.
#pragma once

#include <chrono>

namespace amvgpu::sim {

using Clock = std::chrono::steady_clock;

struct Power {
  bool may_sleep = false;  // power/control is "auto"
  std::chrono::milliseconds delay{5000};
  Clock::time_point last_used = Clock::now();
  bool asleep = false;
  int wake_ups = 0;

  void Use() {
    if (asleep) ++wake_ups;
    asleep = false;
    last_used = Clock::now();
  }

  // A negative delay forbids sleep.
  bool WaitsToSleep() const { return may_sleep && !asleep && delay.count() >= 0; }
};

}  // namespace amvgpu::sim
