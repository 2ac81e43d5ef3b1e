#include "scheduler/apply/evictions.h"

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/preemption/reclaim.h"

namespace amvgpu {
namespace {

// Neither the gate nor the extender can stop it any more.
bool IsPastRecall(const PodInfo* pod) {
  return pod->state >=
         (pod->requirements->wants_devices() ? PodState::kBinding : PodState::kAssumed);
}

constexpr Time kMinute = 60'000;

Time Doubled(Time first, int times, Time most) {
  return times < 0 ? 0 : std::min(first << std::min(times, 16), most);
}

// Some policies let workloads evict each other in a circle, and a gang that cannot start would
// take its room again at once.
void BackOff(Cache& cache, const Workload& victim, bool failed_to_start) {
  constexpr int kFreeEvictions = 2;
  Backoff& backoff = cache.EditBackoff(IdentityOf(victim));
  if (victim.admitted > backoff.last) ++backoff.count;
  backoff.last = cache.NextEventTime();
  backoff.until =
      cache.now() + (failed_to_start
                         ? Doubled(kMinute, backoff.count - 1, 60 * kMinute)
                         : Doubled(10'000, backoff.count - kFreeEvictions - 1, 5 * kMinute));
  backoff.forgotten_at =
      backoff.until + 10 * kMinute +
      (failed_to_start ? Time{cache.settings().group_timeout_seconds} * 1000 : 0);
}

// Its controller replaces it at once, and within its quota the new pod would take the room back.
void YieldForIdleness(Cache& cache, const Workload& victim) {
  if (!victim.pods.front()->is_replaceable) return;
  Backoff& backoff = cache.EditBackoff(IdentityOf(victim));
  backoff.yields_until = cache.now() + victim.queue->spec.idle_timeout_seconds * 1000;
  backoff.forgotten_at = std::max(backoff.forgotten_at, backoff.yields_until);
}

}  // namespace

void ChooseVictim(SchedulerState& state, const Victim& chosen,
                  std::vector<const PodInfo*>& stopping) {
  const Workload& victim = *chosen.workload;
  const Condition& why = chosen.why;
  Cache& cache = state.cache;
  if (victim.queue != nullptr && !IsLeaving(victim, cache.now())) {
    if (!chosen.moves_to) BackOff(cache, victim, why.reason == kStartTimeout);
    if (why.reason == kIdleTimeout) YieldForIdleness(cache, victim);
    ++state.counters.queues[victim.queue->Title()].evictions[why.reason];
  }
  const bool must_stop = std::ranges::any_of(victim.pods, IsPastRecall);
  for (const PodInfo* pod : victim.pods) {
    if (pod->state == PodState::kPending) continue;
    if (!must_stop || pod->state == PodState::kNominated) {
      DropReservation(state, *pod);
      continue;
    }
    stopping.push_back(pod);
    if (pod->leaves_by != 0) continue;
    cache.SetLeaving(*pod, cache.now());
    if (pod->state == PodState::kEnded) {
      cache.Edit(*pod).reserved_until = cache.now();
    } else {
      cache.Edit(*pod).eviction = std::make_unique<Eviction>(
          Eviction{.message = victim.queue == nullptr || chosen.moves_to
                                  ? why.message
                                  : fmt::format("{} ({})", why.message, why.reason),
                   .through_owner = IsGangKind(victim.assignment().gang.kind),
                   .breaks_budget = chosen.breaks_budget,
                   .is_final = why.reason == reasons::kTimeLimitExceeded,
                   .is_for_fault = why.reason == reasons::kEvictedForFault,
                   .is_move = chosen.moves_to.has_value(),
                   .is_for_burst = why.reason == reasons::kEvictedForBurst});
      if (chosen.moves_to)
        cache.StartMove(*pod, *chosen.moves_to->node, chosen.moves_to->allocations);
    }
  }
  Requeue(state, victim);
}

void EvictNow(SchedulerState& state, const Workload& workload, const Condition& why) {
  std::vector<const PodInfo*> stopping;
  ChooseVictim(state, {&workload, why, /*breaks_budget=*/true}, stopping);
  for (const PodInfo* pod : stopping) OrderEviction(state, *pod);
}

void EvictOnePod(SchedulerState& state, const PodInfo& pod, const Condition& why) {
  state.cache.SetLeaving(pod, state.cache.now());
  state.cache.Edit(pod).eviction =
      std::make_unique<Eviction>(Eviction{.message = why.message,
                                          .breaks_budget = true,
                                          .is_for_fault = why.reason == reasons::kEvictedForFault});
  OrderEviction(state, pod);
  Requeue(state, *pod.workload);
}

void SuspendIncompleteGang(SchedulerState& state, const Yield& yield) {
  // A Job controller tries to create a refused pod again at least once a minute.
  constexpr Time kTimeToComplete = 90'000;
  Cache& cache = state.cache;
  const Workload& gang = *yield.gang;
  Backoff& backoff = cache.EditBackoff(gang.assignment().gang);
  const bool is_for_another = yield.in_favour_of != nullptr;
  backoff.suspended_until =
      cache.now() +
      (is_for_another ? kTimeToComplete : Doubled(2 * kMinute, backoff.yields, 60 * kMinute));
  ++backoff.yields;
  backoff.yielded_to = is_for_another ? yield.in_favour_of->assignment().gang : ObjectKey();
  backoff.forgotten_at = std::max(backoff.forgotten_at, backoff.suspended_until + 60 * kMinute);
  const std::string message = fmt::format(
      "Only {} of the {} pods of {} could be created, and they count against the namespace's "
      "ResourceQuota. They make way for {}",
      gang.pods.size(), PodsNeeded(cache, gang), NameOf(gang),
      is_for_another ? NameOf(*yield.in_favour_of) : "other workloads");
  for (const PodInfo* pod : gang.pods) {
    cache.SetLeaving(*pod, cache.now());
    cache.Edit(*pod).eviction = std::make_unique<Eviction>(
        message, IsGangKind(gang.assignment().gang.kind), /*breaks_budget=*/true);
    OrderEviction(state, *pod);
  }
}

void OrderEviction(SchedulerState& state, const PodInfo& victim) {
  if (!victim.eviction || victim.eviction->phase != Eviction::Phase::kChosen) return;
  state.cache.Edit(victim).eviction->phase = Eviction::Phase::kOrdered;
  ++(victim.eviction->is_for_fault ? state.counters.healed.evicted
     : victim.eviction->is_move    ? state.counters.moved_pods
                                   : state.counters.preempted_pods);
  if (const PodMove* const move = Find(state.cache.moves(), victim.uid);
      move != nullptr && !state.move_requests.contains(victim.uid))
    SetAnnotation(state, victim, names::kMoveTo,
                  EncodeMoveTarget(TargetOf(move->node->name, move->allocations)));
  state.writes.urgent.Add(victim.uid, state.cache.now());
}

void ReviewEviction(SchedulerState& state, const PodInfo& pod) {
  Cache& cache = state.cache;
  if (pod.leaves_by == 0 || pod.is_deleted()) return;
  Eviction* const eviction = cache.Edit(pod).eviction.get();
  if (eviction != nullptr && eviction->phase != Eviction::Phase::kChosen &&
      eviction->through_owner && cache.now() > pod.leaves_by + kLeavesWithin / 2) {
    eviction->through_owner = false;
    eviction->phase = Eviction::Phase::kOrdered;
    cache.SetLeaving(pod, cache.now());
    state.writes.urgent.Add(pod.uid, cache.now());
  } else if (!IsLeaving(pod, cache.now())) {
    cache.SetLeaving(pod, 0);
    cache.Edit(pod).eviction = nullptr;
    Requeue(state, *pod.workload);
  }
}

}  // namespace amvgpu
