#include "scheduler/decide/incomplete_gangs.h"

#include <algorithm>

#include "scheduler/cache/gangs.h"

namespace amvgpu {
namespace {

// A Job controller creates the next pod within this time, unless something refuses it.
constexpr Time kStalledAfter = 10'000;

// Each gets its turn, so that one that can never be complete blocks no other for good.
const Workload* WhoseTurn(const Cache& cache, const std::vector<const Workload*>& gangs) {
  return *std::ranges::min_element(gangs, {}, [&](const Workload* it) {
    const Backoff* const backoff = Find(cache.backoffs(), it->assignment().gang);
    return std::pair(backoff == nullptr ? 0 : -backoff->yields, it->created);
  });
}

}  // namespace

std::vector<Yield> GangsThatYield(const Cache& cache) {
  const Time timeout = Time{cache.settings().group_timeout_seconds} * 1000;
  const Time patience = timeout == 0 ? kStalledAfter : std::min(kStalledAfter, timeout);
  std::map<std::string, std::vector<const Workload*>> stalled;  // by namespace
  for (const auto& [key, gang] : cache.gangs()) {
    const auto is_idle = [](const PodInfo* it) {
      return it->state == PodState::kPending && !it->eviction;
    };
    if (!gang->started && cache.now() >= gang->last_joined + patience &&
        std::ranges::all_of(gang->pods, is_idle) && LacksPods(cache, *gang))
      stalled[key.ns].push_back(gang);
  }
  std::vector<Yield> yields;
  for (const auto& [ns, gangs] : stalled) {
    if (cache.NamespaceOf(ns).quotas.empty()) continue;
    const Workload* const favoured = gangs.size() > 1 ? WhoseTurn(cache, gangs) : nullptr;
    for (const Workload* gang : gangs) {
      // Pods that no owner makes again are deleted only as a last resort.
      const bool comes_back = IsGangKind(gang->assignment().gang.kind);
      const bool has_timed_out = timeout > 0 && cache.now() >= gang->last_joined + timeout;
      if (gang != favoured &&
          (favoured == nullptr ? comes_back && has_timed_out : comes_back || has_timed_out))
        yields.push_back({gang, favoured});
    }
  }
  return yields;
}

}  // namespace amvgpu
