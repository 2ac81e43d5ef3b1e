// What is remembered of past decisions. A restart forgets it.
#pragma once

#include <array>
#include <map>
#include <string>

#include "policy/workload.h"

namespace amvgpu {

// The recent evictions of one workload.
struct Backoff {
  int count = 0;
  EventTime last;
  Time rests_until = 0;
  Time forgotten_at = 0;
};

// One queue's counts, for metrics.
struct QueueCounters {
  static constexpr std::array<Time, 8> kWaitBounds = {1000,    5000,      30'000,    120'000,
                                                      600'000, 1'800'000, 7'200'000, 43'200'000};

  std::map<std::string, std::uint64_t> evictions;  // by reason
  std::array<std::uint64_t, kWaitBounds.size()> waits_up_to{};
  std::uint64_t waits = 0;
  Time total_wait = 0;

  void AddWait(Time wait) {
    ++waits;
    total_wait += wait;
    for (size_t i = 0; i < kWaitBounds.size(); ++i)
      waits_up_to[i] += wait <= kWaitBounds[i] ? 1 : 0;
  }
};

}  // namespace amvgpu
