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
  running += runs ? 1 : 0;
  reserving += reserves ? 1 : 0;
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
  for (const Account& account : queue.accounts) {
    Balance& balance = balances[account.resource];
    balance.ensured += account.quota.nominal;
    balance.used += usage.Used(account);
    balance.borrowed += std::max<std::int64_t>(0, usage.Used(account) - account.quota.nominal);
  }
  if (queue.source == Queue::Source::kKueue) return balances;
  const Balance memory = balances.extract(kMemoryShare).mapped();
  const Balance compute = balances.extract(kCuShare).mapped();
  balances["gpus"] = {memory.ensured, std::max(memory.used, compute.used),
                      std::max(memory.borrowed, compute.borrowed)};
  return balances;
}

std::string FormatBalance(const std::string& resource, std::int64_t amount) {
  return resource == "gpus" ? FormatCards(amount) : FormatAmount(resource, amount);
}

}  // namespace amvgpu
