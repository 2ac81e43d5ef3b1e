#include "scheduler/cache/balances.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {

void WorkloadCounts::Add(const Workload& workload, Time now) {
  const bool runs = FindIf(workload.pods, [](const PodInfo* it) {
                      return it->state >= PodState::kAssumed;
                    }) != nullptr;
  const bool reserves =
      FindIf(workload.pods, [](const PodInfo* it) { return it->node != nullptr; }) != nullptr;
  const bool is_stuck =
      FindIf(workload.pods, [](const PodInfo* it) { return WhyStuck(*it).has_value(); }) != nullptr;
  (is_stuck ? stuck : running) += runs ? 1 : 0;
  reserving += reserves ? 1 : 0;
  for (const PodInfo* pod : workload.pods) {
    const Explanation* const why =
        pod->state == PodState::kPending ? pod->scheduling->explanation.get() : nullptr;
    if (why != nullptr && why->is_ensured &&
        (starved == nullptr || workload.created < starved->workload->created))
      starved = pod;
  }
  if (runs) return;
  ++waiting;
  longest_wait = std::max(longest_wait, now - workload.waits_since);
}

std::map<const Queue*, WorkloadCounts> CountWorkloads(const Cache& cache) {
  std::map<const Queue*, WorkloadCounts> counts;
  if (cache.quotas().all.empty()) return counts;
  for (const auto& [key, workload] : cache.workloads())
    counts[workload->queue].Add(*workload, cache.now());
  return counts;
}

std::map<std::string, Balance> BalancesOf(const Queue& queue, const QuotaUsage& usage) {
  std::map<std::string, Balance> balances;
  for (const Account& account : queue.family == nullptr ? queue.accounts : queue.family->accounts) {
    Balance& balance = balances[account.resource];
    balance.ensured += account.subtree_quota;
    balance.used += usage.Used(account);
    if (!account.Ensures(usage.Used(account)))
      balance.borrowed += usage.Used(account) - account.subtree_quota;
  }
  if (queue.source == Queue::Source::kKueue) return balances;
  const Balance memory = balances.extract(kMemoryShare).mapped();
  const Balance compute = balances.extract(kCuShare).mapped();
  balances["gpus"] = {memory.ensured, std::max(memory.used, compute.used),
                      std::max(memory.borrowed, compute.borrowed)};
  return balances;
}

}  // namespace amvgpu
