#include "scheduler/apply/admission_counts.h"

#include "api/reasons.h"
#include "base/text.h"
#include "scheduler/cache/booked_shares.h"

namespace amvgpu {
namespace {

// Null for a workload without GPUs.
UsageTotals* CountsOf(SchedulerState& state, const Workload& workload) {
  const auto has_gpus = [](const PodInfo* it) { return it->requirements->uses_devices(); };
  return FindIf(workload.pods, has_gpus) == nullptr
             ? nullptr
             : &state.counters.usage[UsageKeyOf(state.cache, workload.pods.front()->name.ns)];
}

}  // namespace

void CountAdmission(SchedulerState& state, const Workload& workload) {
  const Time waited = state.cache.now() - workload.waits_since;
  if (workload.queue != nullptr) state.counters.queues[workload.queue->Title()].AddWait(waited);
  if (UsageTotals* const counts = CountsOf(state, workload))
    *counts += {.admissions = 1, .waited = std::max<Time>(waited, 0)};
}

void CountPreemptions(SchedulerState& state, const PodInfo& preemptor,
                      const std::vector<const Workload*>& victims) {
  constexpr size_t kMaxNamed = 5;
  std::map<std::string, int> by_namespace;
  for (const Workload* victim : victims) {
    if (IsLeaving(*victim, state.cache.now())) continue;
    ++by_namespace[victim->pods.front()->name.ns];
    if (UsageTotals* const counts = CountsOf(state, *victim)) ++counts->preemptions;
  }
  if (by_namespace.empty() || state.cache.settings().is_plan) return;
  std::vector<std::string> parts;
  for (const auto& [ns, count] : by_namespace) {
    if (parts.size() < kMaxNamed)
      parts.push_back(
          fmt::format("{} workload{} of namespace {}", count, count == 1 ? "" : "s", ns));
  }
  if (by_namespace.size() > kMaxNamed) parts.emplace_back("others");
  state.writes.to_warn.try_emplace(
      preemptor.uid, Condition{reasons::kPreempting, "It pre-empts " + Join(parts, ", ")});
}

}  // namespace amvgpu
