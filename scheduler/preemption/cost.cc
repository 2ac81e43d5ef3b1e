#include "scheduler/preemption/cost.h"

#include <algorithm>

#include "scheduler/cache/fair_share.h"

namespace amvgpu {

void PreemptionCost::Add(const RankedVictim& victim) {
  const VictimRank& rank = victim.rank;
  if (!rank.stays) return;
  hits_needed |= rank.is_needed;
  hits_own |= rank.is_own;
  busy += rank.is_busy ? 1 : 0;
  broken_budgets += rank.breaks_budget ? 1 : 0;
  minus_share = std::max(minus_share, rank.minus_share);
  top_priority = std::max(top_priority, rank.priority);
  pods += victim.workload->pods.size();
  oldest = std::min(oldest, victim.workload->admitted);
}

RankedVictim VictimRanker::Rank(const Workload& victim) const {
  const Cache& cache = simulation_.cache();
  VictimRank rank{.stays = !IsLeaving(victim, cache.now())};
  if (!evicts_) return {&victim, rank};
  const Queue* const own = preemptor_.queue;
  rank.priority = victim.priority;
  if (victim.idleness == Idleness::kTimedOut) return {&victim, rank};
  rank.is_needed = true;
  rank.is_own = victim.queue != nullptr && victim.queue == own;
  rank.is_busy = victim.idleness == Idleness::kBusy;
  if (cache.settings().fair_sharing && !rank.is_own && own != nullptr && victim.queue != nullptr &&
      victim.queue->root == own->root) {
    const auto [share, is_new] = shares_.try_emplace(victim.queue);
    if (is_new)
      share->second = FairShareOf(cache, simulation_.quota(), *victim.queue,
                                  BranchesOf(*own, *victim.queue).other_height)
                          .with_past;
    rank.minus_share = -share->second;
  }
  return {&victim, rank};
}

std::vector<RankedVictim> VictimRanker::Sort(const std::vector<const Workload*>& victims) const {
  std::vector<RankedVictim> ranked;
  ranked.reserve(victims.size());
  for (const Workload* victim : victims) ranked.push_back(Rank(*victim));
  std::sort(ranked.begin(), ranked.end());
  BudgetTally budgets = simulation_.budgets();
  for (RankedVictim& victim : ranked)
    victim.rank.breaks_budget = evicts_ && budgets.Disrupt(*victim.workload);
  if (!std::is_sorted(ranked.begin(), ranked.end())) std::sort(ranked.begin(), ranked.end());
  return ranked;
}

PreemptionCost VictimRanker::CostOf(const std::vector<const Workload*>& victims) const {
  PreemptionCost cost;
  BudgetTally budgets = simulation_.budgets();
  for (const Workload* victim : victims) {
    RankedVictim ranked = Rank(*victim);
    ranked.rank.breaks_budget = evicts_ && budgets.Disrupt(*victim);
    cost.Add(ranked);
  }
  return cost;
}

PreemptionCost VictimRanker::LeastCostOn(const NodeInfo& node) const {
  const LowestRank& lowest = LowestRankOn(node);
  if (lowest.some_leave || !evicts_) return {};
  return {.hits_needed = lowest.idleness != Idleness::kTimedOut,
          .top_priority = lowest.priority,
          .pods = 1,
          .busy = lowest.idleness == Idleness::kBusy ? 1 : 0,
          .oldest = lowest.admitted};
}

}  // namespace amvgpu
