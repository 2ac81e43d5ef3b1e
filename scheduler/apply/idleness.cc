#include "scheduler/apply/idleness.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/decide/idleness.h"

namespace amvgpu {
namespace {

// Evicting one of them would free nothing while another computes.
bool SharesItsSlice(const SchedulerState& state, const PodInfo& pod) {
  const Sharers* const sharers = Find(state.sharers, pod.requirements->shared_claims);
  return sharers != nullptr && sharers->pods.size() > 1;
}

}  // namespace

void ObserveIdleness(SchedulerState& state, const PodInfo& pod, const ClusterPod& object) {
  const std::string* const text = Find(object.annotations, names::kIdleSince);
  const Time since = text == nullptr ? 0 : ReadTime(json::value(*text));
  if (std::exchange(state.cache.Edit(pod).idle_since, since) != since && state.leading)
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

}  // namespace amvgpu
