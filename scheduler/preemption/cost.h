// Which victims to prefer. Every search for victims orders them by this.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <limits>
#include <tuple>
#include <vector>

#include "scheduler/cache/simulation.h"

namespace amvgpu {

// The lower goes first.
struct VictimRank {
  bool stays = false;      // false for one that is leaving anyway
  bool is_needed = false;  // false for one that is idle past its timeout
  bool is_own = false;     // of the pre-emptor's queue
  bool breaks_budget = false;
  float minus_share =
      -std::numeric_limits<float>::infinity();  // under fair sharing: the largest borrower first
  std::int64_t priority = 0;
  bool is_busy = false;

  auto operator<=>(const VictimRank&) const = default;
};

struct RankedVictim {
  const Workload* workload;
  VictimRank rank;

  // Of equal ranks the most recently admitted goes first, because it loses the least work.
  bool operator<(const RankedVictim& other) const {
    return std::tie(rank, other.workload->admitted) < std::tie(other.rank, workload->admitted);
  }
};

// Of a set of victims, by the same ranks. The least has only victims that are idle past their
// timeout, then none from the pre-emptor's own queue, the fewest that break a budget, the largest
// borrowers, the lowest top priority, the fewest pods, the fewest busy ones, and the most recently
// admitted. Leaving pods add nothing.
struct PreemptionCost {
  bool hits_needed = false;
  bool hits_own = false;
  int broken_budgets = 0;
  float minus_share = VictimRank().minus_share;
  std::int64_t top_priority = std::numeric_limits<std::int64_t>::min();
  size_t pods = 0;
  int busy = 0;
  EventTime oldest{std::numeric_limits<Time>::max()};

  void Add(const RankedVictim& victim);

  bool operator<(const PreemptionCost& other) const {
    return std::tie(hits_needed, hits_own, broken_budgets, minus_share, top_priority, pods, busy,
                    other.oldest) < std::tie(other.hits_needed, other.hits_own,
                                             other.broken_budgets, other.minus_share,
                                             other.top_priority, other.pods, other.busy, oldest);
  }
};

// Ranks one pre-emptor's victims. The simulation must not change while it is used.
class VictimRanker {
 public:
  // Without `evicts` the victims are only waited for, so that nothing but their number counts.
  VictimRanker(const Simulation& simulation, const Workload& preemptor, bool evicts = true)
      : simulation_(simulation), preemptor_(preemptor), evicts_(evicts) {}

  // In the order in which to take them. A budget's allowance goes to the first that it covers.
  std::vector<RankedVictim> Sort(const std::vector<const Workload*>& victims) const;
  PreemptionCost CostOf(const std::vector<const Workload*>& victims) const;
  // No victim on the node costs less.
  PreemptionCost LeastCostOn(const NodeInfo& node) const;
  // Apart from budgets.
  RankedVictim Rank(const Workload& victim) const;

 private:
  const Simulation& simulation_;
  const Workload& preemptor_;
  const bool evicts_;
  mutable absl::flat_hash_map<const Queue*, float> shares_;  // a memo
};

}  // namespace amvgpu
