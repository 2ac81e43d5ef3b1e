// Which victims to prefer. Every search for victims orders them by this.
#pragma once

#include <limits>
#include <tuple>

#include "scheduler/cache/workload.h"

namespace amvgpu {

// The lower goes first: one that is leaving anyway, then one of another queue, then by priority.
using VictimRank = std::tuple<bool, bool, std::int64_t>;

inline VictimRank RankOf(const Workload& victim, const Workload& preemptor, Time now) {
  return {!IsLeaving(victim, now), victim.queue != nullptr && victim.queue == preemptor.queue,
          victim.priority};
}

// Of equal ranks the most recently admitted goes first, because it loses the least work.
inline bool IsEvictedBefore(const VictimRank& rank_a, const Workload& a, const VictimRank& rank_b,
                            const Workload& b) {
  return std::tie(rank_a, b.admitted) < std::tie(rank_b, a.admitted);
}

// Of a set of victims, by the same ranks. The least has none from the pre-emptor's own queue, then
// the lowest top priority, the fewest pods, and the most recently admitted. Leaving pods add
// nothing.
struct PreemptionCost {
  bool hits_own = false;
  std::int64_t top_priority = std::numeric_limits<std::int64_t>::min();
  size_t pods = 0;
  EventTime oldest{std::numeric_limits<Time>::max()};

  void Add(const Workload& victim, const Workload& preemptor, Time now) {
    const auto [stays, is_own, priority] = RankOf(victim, preemptor, now);
    if (!stays) return;
    hits_own |= is_own;
    top_priority = std::max(top_priority, priority);
    pods += victim.pods.size();
    oldest = std::min(oldest, victim.admitted);
  }

  bool operator<(const PreemptionCost& other) const {
    return std::tie(hits_own, top_priority, pods, other.oldest) <
           std::tie(other.hits_own, other.top_priority, other.pods, oldest);
  }
};

inline PreemptionCost CostOf(const std::vector<const Workload*>& victims, const Workload& preemptor,
                             Time now) {
  PreemptionCost cost;
  for (const Workload* victim : victims) cost.Add(*victim, preemptor, now);
  return cost;
}

}  // namespace amvgpu
