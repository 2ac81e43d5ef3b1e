#include "scheduler/apply/timeouts.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/apply/bursting.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/apply/healing.h"
#include "scheduler/apply/idleness.h"
#include "scheduler/apply/membership.h"
#include "scheduler/apply/moving.h"
#include "scheduler/apply/pod_events.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/apply/resizing.h"
#include "scheduler/cache/gangs.h"

namespace amvgpu {
namespace {

void EndBackoff(SchedulerState& state, const Workload& workload, Time& until) {
  if (until == 0 || state.cache.now() < until) return;
  until = 0;
  Requeue(state, workload);
}

void ExpireAssumption(SchedulerState& state, const PodInfo& pod) {
  // Between filter and bind, kube-scheduler may wait for a volume to be made.
  constexpr Time kTimeToBind = 120'000;
  Cache& cache = state.cache;
  SchedulingInfo& scheduling = *cache.Edit(pod).scheduling;
  const Time lasts =
      scheduling.passed_filter ? kTimeToBind : Time{cache.settings().hold_seconds} * 1000;
  if (scheduling.gated || cache.now() < scheduling.since + lasts || pod.node == &cache.nowhere())
    return;
  if (!pod.requirements->wants_devices()) {
    // It is the default scheduler's now, and may be bound at any time, so it keeps its quota.
    cache.Place(pod, cache.nowhere(), {}, PodState::kAssumed);
    return state.queue.NoteFreeRoom();
  }
  if (!scheduling.passed_filter && !Contains(scheduling.spared, pod.node->name))
    scheduling.spared.push_back(pod.node->name);
  // The first time, a volume may just have been late. After that, victims may be evicted in vain.
  constexpr Time kFirstPause = 60'000;
  constexpr int kMaxDoublings = 6;
  if (++scheduling.lapses > 1)
    scheduling.spared_until =
        cache.now() + (kFirstPause << std::min(scheduling.lapses - 2, kMaxDoublings));
  scheduling.offered.clear();
  scheduling.needs_waking = true;
  state.writes.urgent.Add(pod.uid, cache.now());
  DropReservation(state, pod);
}

void ExpirePod(SchedulerState& state, const PodInfo& pod) {
  PodRecord& record = state.cache.Edit(pod);
  if (pod.state == PodState::kAssumed) ExpireAssumption(state, pod);
  ReviewEviction(state, pod);
  ReviewLoss(state, pod);
  const QueueAssignment& assignment = pod.workload->assignment();
  if (assignment.awaits_owner ||
      (assignment.yields_until != 0 && state.cache.now() >= assignment.yields_until))
    JoinWorkload(state, pod);
  ReviewPin(state, pod);
  if (pod.resize && !pod.resize->unwritten) ReviewResize(state, pod);
  if (record.scheduling) ReviewSparedNodes(state, pod);
  if (pod.deletion == Deletion::kTerminating && !IsLeaving(pod, state.cache.now())) {
    record.deletion = Deletion::kOverdue;
    JoinWorkload(state, pod);
  }
  if (record.scheduling) EndBackoff(state, *pod.workload, record.scheduling->backoff_until);
}

// Adds the ended members whose room no replacement will need.
void ListSurplus(const Cache& cache, const Workload& workload, std::vector<std::string>& surplus) {
  if (CountPods(workload, [](const PodInfo& it) { return HasEnded(it); }) == 0) return;
  const std::int64_t active = CountPods(workload, IsActive);
  std::int64_t wanted = active == 0 ? 0 : PodsNeeded(cache, workload) - active;
  for (const PodInfo* pod : workload.pods) {
    if (HasEnded(*pod) && (cache.now() >= pod->reserved_until || wanted-- <= 0))
      surplus.push_back(pod->uid);
  }
}

void EvictIfItNeverStarts(SchedulerState& state, const Workload& workload) {
  Cache& cache = state.cache;
  Time& since = cache.Edit(workload).starting_since;
  if (!IsStarting(cache, workload)) {
    since = 0;
    return;
  }
  if (since == 0) since = cache.now();
  const int seconds = cache.settings().group_timeout_seconds;
  if (seconds == 0 || cache.now() < since + Time{seconds} * 1000) return;
  EvictNow(state, workload,
           {kStartTimeout, fmt::format("Only {} of the {} pods of {} had started after {} seconds, "
                                       "so all make room and wait again",
                                       workload.pods_started, PodsNeeded(cache, workload),
                                       NameOf(workload), seconds)});
}

// It counts while the workload runs, and over all its runs.
void EnforceTimeLimit(SchedulerState& state, const Workload& workload) {
  const QueueAssignment& assignment = workload.assignment();
  if (assignment.time_limit == 0 || !workload.started) return;
  const Time now = state.cache.now();
  const Owner* const owner = Find(state.cache.catalog().owners, assignment.gang);
  RunTime& run =
      state.run_times[workload.is_gang() ? assignment.gang
                                         : ObjectKey{"Pod", "", workload.pods.front()->uid}];
  if (run.counted_until == 0 || run.created != assignment.created)
    run = {.total = owner == nullptr ? 0 : owner->executed * 1000, .created = assignment.created};
  run.total += std::max<Time>(0, now - std::max(run.counted_until, workload.admitted.time));
  run.counted_until = now;
  if (run.total < assignment.time_limit * 1000) return;
  run.total = 0;  // whoever resumes it gives it its whole time again
  EvictNow(state, workload,
           {reasons::kTimeLimitExceeded,
            fmt::format("It has run for the {} seconds that its label {} allows",
                        assignment.time_limit, names::kTimeLimit)});
}

// Others may pre-empt it from now on.
void EndMinRun(SchedulerState& state, const Workload& workload) {
  const bool is_over = !workload.started || !IsWithinMinRun(workload, state.cache.now());
  if (workload.queue == nullptr || workload.queue->spec.min_run_seconds == 0) return;
  if (!std::exchange(state.cache.Edit(workload).min_run_is_over, is_over) && is_over)
    state.queue.NoteFreeRoom();
}

void DrainStoppedQueues(SchedulerState& state) {
  for (const auto& [name, queue] : state.cache.quotas().cluster_queues) {
    for (const Workload* workload : Cache::WorkloadSet(state.cache.AdmittedIn(*queue))) {
      if (workload->assignment().drained && workload->started)
        EvictNow(state, *workload, {"Stopped", "Its queue has stopPolicy: HoldAndDrain"});
    }
  }
}

}  // namespace

void ExpireTimeouts(SchedulerState& state) {
  Cache& cache = state.cache;
  for (const Workload* workload : NominatedWorkloads(cache)) ReviewNominations(state, *workload);
  ReviewMoves(state);
  for (const PodInfo* pod : std::vector(cache.pods_to_review())) ExpirePod(state, *pod);
  ReviewBursts(state);
  for (const auto& node : cache.nodes()) {
    if (node->plugin_restarts_until || node->plugin == PluginState::kChanging)
      ReviewPlugin(state, *node);
  }
  Heal(state);
  std::vector<std::string> surplus;
  // An ended member whose owner or queue has gone is in no gang.
  for (const Workload* workload : cache.WorkloadsToReview()) ListSurplus(cache, *workload, surplus);
  for (const auto& [key, gang] : cache.gangs()) EvictIfItNeverStarts(state, *gang);
  for (const std::string& uid : surplus) ForgetPod(state, uid);
  for (const Yield& yield : GangsThatYield(cache)) SuspendIncompleteGang(state, yield);
  DrainStoppedQueues(state);
  cache.ForgetOldBackoffs();
  cache.ForgetEndedContenders();
  for (const Workload* workload : cache.WorkloadsToReview()) {
    EndBackoff(state, *workload, cache.Edit(*workload).backoff_until);
    EnforceTimeLimit(state, *workload);
    EndMinRun(state, *workload);
    ReviewIdleness(state, *workload);
  }
  cache.ForgetSettledPods();
  constexpr Time kRunTimesLast = 3'600'000;
  std::erase_if(state.run_times, [&](const auto& it) {
    return cache.now() > it.second.counted_until + kRunTimesLast;
  });
}

}  // namespace amvgpu
