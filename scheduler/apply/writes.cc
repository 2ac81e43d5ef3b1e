#include "scheduler/apply/writes.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/apply/pod_events.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/apply/resizing.h"
#include "scheduler/decide/flavors.h"

namespace amvgpu {
namespace {

constexpr Time kRetryAfter = 2000;
constexpr Time kReadBackEvery = 30'000;
constexpr Time kBackoffAfterRefusal = 60'000;

using What = decltype(Write::what);

Evict EvictionOf(const SchedulerState& state, const PodInfo& pod) {
  const Eviction& eviction = *pod.eviction;
  const ObjectKey& gang = pod.workload->assignment().gang;  // its owner may have gone since
  const RunTime* const run = Find(state.run_times, gang);
  return {
      .message = eviction.message,
      .owner = eviction.through_owner && IsGangKind(gang.kind) ? std::optional(gang) : std::nullopt,
      .overrides_budget = eviction.breaks_budget,
      .is_final = eviction.is_final,
      .is_of_job = pod.owner->owner.kind == "Job",
      .executed_seconds = run == nullptr ? 0 : run->total / 1000,
      .is_for_fault = eviction.is_for_fault,
      .is_move = eviction.is_move,
      .is_for_burst = eviction.is_for_burst};
}

std::optional<Write> TakeWarning(SchedulerState& state) {
  while (!state.writes.to_warn.empty()) {
    auto entry = state.writes.to_warn.extract(state.writes.to_warn.begin());
    const PodInfo* const pod = state.cache.FindPod(entry.key());
    if (pod == nullptr) continue;
    Warn warn{std::move(entry.mapped())};
    const ObjectKey owner{pod->owner->owner.kind, pod->name.ns, pod->owner->owner.name};
    if (const Catalog::Record* const record = Find(state.cache.catalog().records, owner);
        record != nullptr && FindOwnerKind(owner.kind) != nullptr) {
      warn.owner = owner;
      warn.owner_uid = record->uid;
    }
    return Write{pod->uid, pod->name, state.cache.now(), std::move(warn)};
  }
  return std::nullopt;
}

std::optional<Write> TakeDeletion(SchedulerState& state) {
  if (state.writes.to_delete.empty()) return std::nullopt;
  const auto entry = state.writes.to_delete.extract(state.writes.to_delete.begin());
  return Write{entry.key(), entry.mapped(), state.cache.now(), DeleteRejected{}};
}

std::optional<What> UrgentWrite(SchedulerState& state, const PodInfo& pod) {
  // Before an eviction, so that a new leader finds where a moved pod's replacement is to go.
  if (auto entry = state.writes.to_annotate.extract(pod.uid))
    return Annotate{std::move(entry.mapped())};
  if (pod.resize && pod.resize->unwritten) return Annotate{AnnotationsOf(*pod.resize->unwritten)};
  if (state.writes.grace_to_cut.erase(pod.uid) > 0)
    return CutGracePeriod{LongestGraceOf(state.cache.settings(), pod)};
  if (state.writes.grace_over.erase(pod.uid) > 0 && !pod.grace_is_over) return EndGracePeriod{};
  if (pod.eviction && pod.eviction->phase == Eviction::Phase::kOrdered && !pod.is_deleted())
    return EvictionOf(state, pod);
  if (pod.state >= PodState::kBinding || pod.scheduling->backoff_until != 0) return std::nullopt;
  const SchedulingInfo& scheduling = *pod.scheduling;
  if (!scheduling.gated && !pod.requirements->uses_devices()) return std::nullopt;
  WriteReservation write{.annotation = EncodeReservation(ReservationOf(pod)),
                         .lift_gate = pod.state == PodState::kAssumed && scheduling.gated,
                         .wake = scheduling.needs_waking};
  if (write.annotation == scheduling.written_reservation && !write.lift_gate && !write.wake)
    return std::nullopt;
  for (const Queue::Option* option : OptionsOf(pod)) {
    if (write.lift_gate) write.flavors.push_back(option->flavor);
  }
  return write;
}

std::optional<What> RoutineWrite(const PodInfo& pod, Time now) {
  const bool in_doubt = pod.state == PodState::kBinding
                            ? now >= pod.scheduling->since + 2 * kBindTimeout
                            : !pod.watched && now >= pod.trusted_until;
  if (in_doubt) return ReadBack{};
  if (pod.state == PodState::kBound && pod.shows_waiting)
    return WriteCondition{{{reasons::kAdmitted, ""}}, false};
  if (pod.state > PodState::kNominated) return std::nullopt;
  const SchedulingInfo& scheduling = *pod.scheduling;
  if (scheduling.explanation == nullptr ||
      scheduling.explanation->condition == scheduling.written_condition)
    return std::nullopt;
  return WriteCondition{*scheduling.explanation, scheduling.gated,
                        pod.node == nullptr ? "" : pod.node->name};
}

// Victims go only now, so that nobody is evicted for a pod that we cannot write to.
void OrderEvictions(SchedulerState& state, const PodInfo& preemptor) {
  if (preemptor.state != PodState::kNominated ||
      preemptor.scheduling->written_reservation != EncodeReservation(ReservationOf(preemptor)))
    return;
  for (const std::string& uid : preemptor.scheduling->victims) {
    if (const PodInfo* const victim = state.cache.FindPod(uid)) OrderEviction(state, *victim);
  }
}

// The pre-emptor decides again, and takes this pod only if no other will do.
void NoteRefusedEviction(SchedulerState& state, const PodInfo& pod, const Status& failure) {
  constexpr Time kRemembered = 300'000;
  state.cache.Edit(pod).resists_eviction_until = state.cache.now() + kRemembered;
  if (failure.code() != StatusCode::kFailedPrecondition || pod.is_deleted()) return;
  state.cache.Edit(pod).eviction = nullptr;
  state.cache.SetLeaving(pod, 0);
  Requeue(state, *pod.workload);
  for (const Workload* workload : NominatedWorkloads(state.cache))
    ReviewNominations(state, *workload);
}

void NoteFailedWrite(SchedulerState& state, const PodInfo& pod, const Write& write,
                     const Status& failure) {
  const Time now = state.cache.now();
  const bool refused = failure.code() == StatusCode::kInvalidArgument ||
                       failure.code() == StatusCode::kPermissionDenied;
  state.writes.routine.Add(write.uid, now + (refused ? kBackoffAfterRefusal : kRetryAfter));
  if (std::holds_alternative<Evict>(write.what)) return NoteRefusedEviction(state, pod, failure);
  if (const auto* const annotate = std::get_if<Annotate>(&write.what)) {
    if (annotate->annotations.contains(names::kResizeStatus)) {
      if (refused) AbandonResize(state, pod, failure);
    } else if (!refused) {
      state.writes.to_annotate[pod.uid].insert(annotate->annotations.begin(),
                                               annotate->annotations.end());
    }
    return;
  }
  const auto* const reservation = std::get_if<WriteReservation>(&write.what);
  if (reservation == nullptr || pod.state >= PodState::kBinding) return;
  SchedulingInfo& scheduling = *state.cache.Edit(pod).scheduling;
  scheduling.needs_waking |= reservation->wake;
  if (!refused) return;
  // A pod that an admission policy will not let us change must not keep room from the others.
  scheduling.backoff_until = now + kBackoffAfterRefusal;
  DropReservation(state, pod);
  SetExplanation(
      state, pod,
      std::make_shared<Explanation>(Condition{
          reasons::kMisconfigured, "The coordinator cannot update this pod: " + Message(failure)}));
}

void NoteSuccessfulWrite(SchedulerState& state, const PodInfo& pod, const Write& write) {
  PodRecord& record = state.cache.Edit(pod);
  if (std::holds_alternative<Evict>(write.what) && record.eviction)
    record.eviction->phase = Eviction::Phase::kSent;
  if (std::holds_alternative<WriteCondition>(write.what) && record.scheduling)
    record.scheduling->reported_at = state.cache.now();
  record.grace_is_over |= std::holds_alternative<EndGracePeriod>(write.what);
  if (!std::holds_alternative<ReadBack>(write.what)) return;
  // A watch that has stalled would never tell of the end of a pod that it has not seen.
  record.trusted_until = state.cache.now() + kReadBackEvery;
  state.writes.routine.Add(pod.uid, record.trusted_until);
  if (pod.state == PodState::kBinding && write.taken_at >= pod.scheduling->since + 2 * kBindTimeout)
    DropReservation(state, pod);
}

}  // namespace

std::optional<Write> TakeWrite(SchedulerState& state) {
  WriteQueue& writes = state.writes;
  const Time now = state.cache.now();
  for (const bool is_routine : {false, true}) {
    while (const auto uid = (is_routine ? writes.routine : writes.urgent).TakeDue(now)) {
      const PodInfo* const pod = state.cache.FindPod(*uid);
      if (pod == nullptr) continue;
      if (bool* const look_again = Find(writes.under_way, *uid)) {
        *look_again = true;
        continue;
      }
      std::optional<What> what = UrgentWrite(state, *pod);
      if (!what && is_routine) what = RoutineWrite(*pod, now);
      if (!what) {
        OrderEvictions(state, *pod);  // a predecessor may have written the same reservation
        continue;
      }
      if (std::holds_alternative<WriteReservation>(*what))
        state.cache.Edit(*pod).scheduling->needs_waking = false;
      writes.under_way[*uid] = is_routine;
      return Write{pod->uid, pod->name, now, *std::move(what)};
    }
  }
  if (std::optional<Write> warning = TakeWarning(state)) return warning;
  return TakeDeletion(state);
}

void FinishWrite(SchedulerState& state, const Write& write, const WriteResult& result) {
  if (std::holds_alternative<Warn>(write.what)) return;
  if (std::holds_alternative<DeleteRejected>(write.what)) {
    if (result.ok()) ++state.counters.healed.deleted;
    if (result.ok() || result.status().code() == StatusCode::kNotFound)
      state.rejected.erase(write.uid);
    return;
  }
  const auto under_way = state.writes.under_way.extract(write.uid);
  const PodInfo* pod = state.cache.FindPod(write.uid);
  if (pod == nullptr) return;
  const std::optional<ClusterPod> none;
  const std::optional<ClusterPod>& object = result.ok() ? *result : none;
  if (result.status().code() == StatusCode::kNotFound || (object && object->uid != write.uid)) {
    // A pod that was bound keeps its room until the watch agrees.
    if (pod->state != PodState::kBound || !pod->watched) ForgetPod(state, write.uid);
    return;
  }
  if (!result.ok()) return NoteFailedWrite(state, *pod, write, result.status());
  if (object) pod = ObservePod(state, *object);
  if (pod == nullptr) return;
  NoteSuccessfulWrite(state, *pod, write);
  OrderEvictions(state, *pod);
  state.writes.urgent.Add(write.uid, state.cache.now());
  if (!under_way.empty() && under_way.mapped())
    state.writes.routine.Add(write.uid, state.cache.now());
}

}  // namespace amvgpu
