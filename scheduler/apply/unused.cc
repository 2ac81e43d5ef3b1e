#include "scheduler/apply/unused.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/decide/burst_limits.h"
#include "scheduler/decide/idleness.h"

namespace amvgpu {
namespace {

// Evicting one of them would free nothing while another computes.
bool SharesItsSlice(const SchedulerState& state, const PodInfo& pod) {
  const Sharers* const sharers = Find(state.sharers, pod.requirements->shared_claims);
  return sharers != nullptr && sharers->pods.size() > 1;
}

void EvictOverdueBurster(SchedulerState& state, const PodInfo& pod) {
  if (pod.is_deleted()) CapGracePeriod(state, pod);
  if (pod.leaves_by != 0) return;
  EvictNow(state, *pod.workload,
           {reasons::kEvictedForBurst,
            fmt::format("Pod {} held GPU memory beyond its booking, and did not free it when it "
                        "was needed",
                        pod.name.name)});
}

}  // namespace

void ObserveUse(SchedulerState& state, const PodInfo& pod, const ClusterPod& object) {
  PodRecord& record = state.cache.Edit(pod);
  const MiB limit = ReadBurstLimit(object).value_or(MiB{-1});
  record.burst_limit = static_cast<std::int32_t>(limit.count);
  record.burst_is_overdue = object.annotations.contains(names::kBurstOverdue);
  if (record.burst_limit >= 0 || record.burst_is_overdue) state.marked_bursters.insert(pod.uid);
  const std::string* const text = Find(object.annotations, names::kIdleSince);
  const Time since = text == nullptr ? 0 : ReadTime(json::value(*text));
  if (std::exchange(record.idle_since, since) != since && state.leading)
    ReviewIdleness(state, *pod.workload);
}

void ReviewIdleness(SchedulerState& state, const Workload& workload) {
  Cache& cache = state.cache;
  IdleVerdict verdict = DecideIdleness(cache, workload);
  if (verdict.idleness != Idleness::kBusy && SharesItsSlice(state, *workload.pods.front()))
    verdict = {};
  if (verdict.idleness == Idleness::kTimedOut && workload.idleness != Idleness::kTimedOut)
    state.queue.NoteFreeRoom();
  cache.SetIdleness(workload, verdict.idleness);
  if (verdict.times_out_at == 0) return;
  cache.Edit(workload).warned_of_idleness = cache.now();
  for (const PodInfo* pod : workload.pods) {
    state.writes.to_warn[pod->uid] = {
        reasons::kIdle,
        fmt::format(
            "The pod has computed nothing on its GPU since {}. Under the idleTimeoutSeconds "
            "of {}, it is pre-empted from {} on if another pod needs its room, unless it "
            "computes again.",
            FormatTime(verdict.since), workload.queue->Title(), FormatTime(verdict.times_out_at))};
  }
}

void ReviewBursts(SchedulerState& state) {
  const std::map<const PodInfo*, MiB> limits = DecideBurstLimits(state.cache);
  for (const auto& [pod, limit] : limits) {
    if (pod->state == PodState::kBound && pod->burst_limit != limit.count && !pod->is_deleted())
      SetAnnotation(state, *pod, names::kBurstLimit, std::to_string(limit.count));
  }
  std::erase_if(state.marked_bursters, [&](const std::string& uid) {
    const PodInfo* const pod = state.cache.FindPod(uid);
    if (pod == nullptr) return true;
    if (pod->burst_limit >= 0 && !limits.contains(pod))
      SetAnnotation(state, *pod, names::kBurstLimit, "");
    if (pod->burst_is_overdue) EvictOverdueBurster(state, *pod);
    return pod->burst_limit < 0 && !pod->burst_is_overdue;
  });
}

}  // namespace amvgpu
