#include "scheduler/decide/idleness.h"

#include <algorithm>

#include "scheduler/cache/elasticity_rules.h"

namespace amvgpu {
namespace {

// 0 if it is not idle.
Time IdleSinceOf(const Workload& workload) {
  Time since = 0;
  for (const PodInfo* pod : workload.pods) {
    if (!pod->requirements->uses_devices() || pod->state == PodState::kEnded) continue;
    if (!IsKnownIdle(*pod)) return 0;
    since = std::max(since, pod->idle_since);
  }
  return since;
}

}  // namespace

IdleVerdict DecideIdleness(const Cache& cache, const Workload& workload) {
  constexpr Time kLongestNotice = 300'000;
  const Time since = IdleSinceOf(workload);
  if (since == 0) return {};
  const Time timeout =
      workload.queue == nullptr ? 0 : workload.queue->spec.idle_timeout_seconds * 1000;
  const Time notice = cache.settings().is_plan ? 0 : std::min(timeout / 4, kLongestNotice);
  if (timeout == 0 || cache.now() < since + timeout - notice) return {Idleness::kIdle, since};
  const bool was_warned = workload.warned_of_idleness > since;
  if (!was_warned && notice > 0) return {Idleness::kIdle, since, cache.now() + notice};
  const bool is_over =
      cache.now() >= std::max(since + timeout, workload.warned_of_idleness + notice);
  return {is_over ? Idleness::kTimedOut : Idleness::kIdle, since};
}

}  // namespace amvgpu
