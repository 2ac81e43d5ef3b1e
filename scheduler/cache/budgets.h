// What victims take of PodDisruptionBudgets.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "scheduler/cache/cache.h"

namespace amvgpu {

// Counts one set of victims. It is cheap to copy.
class BudgetTally {
 public:
  explicit BudgetTally(const Cache& cache);

  // Counts the victim, or with -1 takes it back.
  void Count(const Workload& victim, int sign);

  // Counts the victim, and returns whether a budget is broken by it. So does a victim whose
  // eviction the API server has refused before.
  bool Disrupt(const Workload& victim);

 private:
  using Counts = absl::flat_hash_map<const DisruptionBudget*, std::int64_t>;

  template <typename Visit>
  void ForEachMatch(const Workload& victim, const Visit& visit) const;
  std::int64_t AllowedBy(const DisruptionBudget& budget, const std::string& ns) const;

  const Cache* cache_;
  std::shared_ptr<Counts> allowed_;  // a memo that copies share; null if there are no budgets
  Counts taken_;
};

}  // namespace amvgpu
