// Counts of past decisions, for metrics. A restart forgets them.
#pragma once

#include <array>
#include <map>
#include <string>

#include "api/usage.h"

namespace amvgpu {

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

struct HealingCounters {
  std::uint64_t evicted = 0;  // stuck pods, and the rest of their gangs
  std::uint64_t deleted = 0;  // that kubelet had rejected
};

struct Counters {
  UsageRows usage;  // admissions and pre-emptions of GPU workloads, until they are taken
  std::map<std::string, QueueCounters> queues;  // by title
  std::uint64_t preempted_pods = 0;
  std::uint64_t moved_pods = 0;
  HealingCounters healed;
};

}  // namespace amvgpu
