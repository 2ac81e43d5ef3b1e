#include "scheduler/cache/budgets.h"

#include <algorithm>

namespace amvgpu {

BudgetTally::BudgetTally(const Cache& cache)
    : cache_(&cache),
      allowed_(cache.catalog().budgets.empty() ? nullptr : std::make_shared<Counts>()) {}

template <typename Visit>
void BudgetTally::ForEachMatch(const Workload& victim, const Visit& visit) const {
  if (allowed_ == nullptr) return;
  const auto& budgets = cache_->catalog().budgets;
  const std::string& ns = victim.pods.front()->name.ns;
  for (auto it = budgets.lower_bound({"PodDisruptionBudget", ns});
       it != budgets.end() && it->first.ns == ns; ++it) {
    const DisruptionBudget& budget = it->second;
    for (const PodInfo* pod : victim.pods) {
      if (budget.selector && pod->state == PodState::kBound && pod->leaves_by == 0 &&
          pod->labels->Match(*budget.selector))
        visit(budget);
    }
  }
}

std::int64_t BudgetTally::AllowedBy(const DisruptionBudget& budget, const std::string& ns) const {
  const auto [entry, is_new] = allowed_->try_emplace(&budget);
  if (!is_new) return entry->second;
  std::int64_t expected = 0;
  std::int64_t healthy = 0;
  for (const PodInfo* pod : cache_->NamespaceOf(ns).pods) {
    if (!budget.selector || !pod->labels->Match(*budget.selector) || pod->state == PodState::kEnded)
      continue;
    expected += pod->is_deleted() ? 0 : 1;
    healthy += pod->state == PodState::kBound && pod->leaves_by == 0 ? 1 : 0;
  }
  return entry->second = budget.Allows(expected, healthy);
}

void BudgetTally::Count(const Workload& victim, int sign) {
  ForEachMatch(victim, [&](const DisruptionBudget& budget) { taken_[&budget] += sign; });
}

bool BudgetTally::Disrupt(const Workload& victim) {
  bool breaks = std::ranges::any_of(victim.pods, [&](const PodInfo* it) {
    return cache_->now() < it->resists_eviction_until && it->leaves_by == 0;
  });
  ForEachMatch(victim, [&](const DisruptionBudget& budget) {
    breaks |= ++taken_[&budget] > AllowedBy(budget, victim.pods.front()->name.ns);
  });
  return breaks;
}

}  // namespace amvgpu
