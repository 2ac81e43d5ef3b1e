#include "scheduler/apply/reservations.h"

#include <algorithm>

#include "api/booking.h"
#include "api/reasons.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/fit/fit.h"

namespace amvgpu {
namespace {

void DropOne(SchedulerState& state, const PodInfo& pod) {
  Cache& cache = state.cache;
  for (const std::string& uid : pod.scheduling->victims) {
    const PodInfo* const victim = cache.FindPod(uid);
    if (victim == nullptr || !victim->eviction ||
        victim->eviction->phase != Eviction::Phase::kChosen)
      continue;
    cache.Edit(*victim).eviction = nullptr;
    if (!victim->is_deleted()) cache.SetLeaving(*victim, 0);
    Requeue(state, *victim->workload);
  }
  MoveUnbound(state, pod, PodState::kPending);
  cache.SetFlavors(pod, nullptr);
  cache.Edit(pod).scheduling->explanation.reset();
}

bool NodeStillSuits(const Cache& cache, const PodInfo& pod) {
  const std::optional<PodRequirements> confined =
      pod.workload->queue == nullptr ? std::nullopt : std::optional(Confine(cache, pod));
  return !WhyNodeIsRuledOut(
      {.requirements = confined ? *confined : *pod.requirements, .ns = &pod.name.ns}, *pod.node);
}

}  // namespace

// The memory that a burster holds is another pod's already.
int LongestGraceOf(const Settings& settings, const PodInfo& victim) {
  constexpr int kOfBurster = 30;
  return victim.burst_is_overdue ? std::min(kOfBurster, settings.longest_grace_seconds)
                                 : settings.longest_grace_seconds;
}

// A borrower could otherwise keep the device for as long as it cares to write into its spec.
// kubelet does not shorten a stop that is under way, so in the end the plugin is told to end the
// pod.
void CapGracePeriod(SchedulerState& state, const PodInfo& victim) {
  constexpr Time kLeeway = 2000;
  const Time now = state.cache.now();
  if (victim.leaves_by >
      now + Time{LongestGraceOf(state.cache.settings(), victim)} * 1000 + kLeeway) {
    state.writes.grace_to_cut.insert(victim.uid);
  } else if (victim.is_deleted() && !victim.grace_is_over && now > victim.leaves_by + kLeeway) {
    state.writes.grace_over.insert(victim.uid);
  } else {
    return;
  }
  state.writes.urgent.Add(victim.uid, now);
}

void SetAnnotation(SchedulerState& state, const PodInfo& pod, const char* key, std::string value) {
  state.writes.to_annotate[pod.uid][key] = std::move(value);
  state.writes.urgent.Add(pod.uid, state.cache.now());
}

void Requeue(SchedulerState& state, const Workload& workload) {
  state.queue.Remove(workload);
  WorkloadRecord& record = state.cache.Edit(workload);
  const bool started =
      std::ranges::any_of(workload.pods, [](const PodInfo* it) { return IsActive(*it); });
  if (std::exchange(record.started, started) && !started) {
    record.waits_since = state.cache.now();
    record.pods_admitted = record.pods_started = 0;
  }
  const QueueAssignment& assignment = workload.assignment();
  record.is_incomplete =
      started && (!assignment.is_partial || CountPods(workload, IsActive) < assignment.size);
  if (workload.backoff_until == 0 &&
      std::ranges::any_of(workload.pods, [](const PodInfo* it) { return AwaitsDecision(*it); })) {
    state.queue.Add(workload);
  } else if (state.cache.ReleaseBackfill(workload)) {
    state.queue.NoteFreeRoom();
  }
}

void MoveUnbound(SchedulerState& state, const PodInfo& pod, PodState to) {
  state.cache.Move(pod, to);
  SchedulingInfo& scheduling = *state.cache.Edit(pod).scheduling;
  if (to != PodState::kNominated) scheduling.victims.clear();
  scheduling.since = state.cache.now();
  if (to == PodState::kAssumed && !scheduling.offered.empty()) scheduling.needs_waking = true;
  if (scheduling.writes_reservation) state.writes.urgent.Add(pod.uid, state.cache.now());
}

void SetExplanation(SchedulerState& state, const PodInfo& pod,
                    std::shared_ptr<const Explanation> explanation) {
  // The message follows every change in the cluster, so it is renewed only now and then.
  constexpr Time kBetweenReports = 30'000;
  SchedulingInfo& scheduling = *state.cache.Edit(pod).scheduling;
  scheduling.explanation = std::move(explanation);
  const Condition& wanted = scheduling.explanation->condition;
  if (wanted == scheduling.written_condition) return;
  const bool is_news = wanted.reason != scheduling.written_condition.reason;
  // A gang's other pods are usually a moment away.
  const Time earliest = wanted.reason == reasons::kWaitingForGroup ? scheduling.since + 2000 : 0;
  state.writes.routine.Add(
      pod.uid, std::max(earliest, scheduling.reported_at + (is_news ? 0 : kBetweenReports)));
}

void StartReservation(SchedulerState& state, const PodInfo& pod, std::vector<std::string> victims,
                      size_t victims_in_all) {
  SchedulingInfo& scheduling = *state.cache.Edit(pod).scheduling;
  scheduling.writes_reservation = true;
  scheduling.passed_filter = false;
  scheduling.victims = std::move(victims);
  MoveUnbound(state, pod, victims_in_all == 0 ? PodState::kAssumed : PodState::kNominated);
  if (victims_in_all == 0) return;
  const bool are_moved = std::ranges::any_of(scheduling.victims, [&](const std::string& uid) {
    return state.cache.moves().contains(uid);
  });
  SetExplanation(state, pod,
                 std::make_shared<Explanation>(Condition{
                     reasons::kWaitingForVictims,
                     fmt::format("Room is held on node {}, and is free once {} {}.", pod.node->name,
                                 victims_in_all == 1 ? "1 pod has"
                                                     : fmt::format("{} pods have", victims_in_all),
                                 are_moved ? "been moved to another card" : "stopped")}));
}

void DropReservation(SchedulerState& state, const PodInfo& pod) {
  const bool takes_others = pod.state == PodState::kNominated;
  for (const PodInfo* member : pod.workload->pods) {
    if (member == &pod || (takes_others && member->state == PodState::kNominated))
      DropOne(state, *member);
  }
  state.queue.NoteFreeRoom();
  Requeue(state, *pod.workload);
}

void ReviewNominations(SchedulerState& state, const Workload& workload) {
  const Cache& cache = state.cache;
  bool all_gone = true;
  for (const PodInfo* pod : workload.pods) {
    if (pod->state != PodState::kNominated) continue;
    for (const std::string& uid : pod->scheduling->victims) {
      const PodInfo* const victim = cache.FindPod(uid);
      if (victim == nullptr) continue;
      if (!IsLeaving(*victim, cache.now())) return DropReservation(state, *pod);
      all_gone = false;
      if (workload.queue != nullptr) CapGracePeriod(state, *victim);
    }
    if (!NodeStillSuits(cache, *pod)) return DropReservation(state, *pod);
  }
  for (const PodInfo* pod : workload.pods) {
    if (!all_gone || pod->state != PodState::kNominated) continue;
    if (!ReservationIsSound(*pod)) return DropReservation(state, *pod);
    MoveUnbound(state, *pod, PodState::kAssumed);
  }
}

std::vector<const Workload*> NominatedWorkloads(const Cache& cache) {
  std::vector<const Workload*> workloads;
  absl::flat_hash_set<const Workload*> seen;
  for (const auto& [uid, pod] : cache.nominated()) {
    if (seen.insert(pod->workload).second) workloads.push_back(pod->workload);
  }
  return workloads;
}

void ReviewSparedNodes(SchedulerState& state, const PodInfo& pod) {
  SchedulingInfo& scheduling = *state.cache.Edit(pod).scheduling;
  if (scheduling.spared.empty() || state.cache.now() < scheduling.spared_until) return;
  const auto is_offered = [&](const std::string& name) {
    const NodeInfo* const node = state.cache.FindNode(name);
    return node != nullptr && node->index < scheduling.offered.size() &&
           scheduling.offered[node->index];
  };
  if (std::erase_if(scheduling.spared, is_offered) > 0) Requeue(state, *pod.workload);
}

Reservation ReservationOf(const PodInfo& pod) {
  const SchedulingInfo& scheduling = *pod.scheduling;
  Reservation reservation{.spared = scheduling.spared};
  if (pod.node == nullptr && pod.requirements->wants_devices())
    reservation.yields_until = pod.workload->assignment().yields_until;
  if (pod.node == nullptr || !scheduling.writes_reservation) return reservation;
  reservation.node = pod.node->name;
  reservation.allocated = EncodeBooking(pod.allocations);
  // More than a node has pods. Only a new leader reads them, and it checks the node's room anyway.
  constexpr std::ptrdiff_t kMaxListed = 1024;
  reservation.victims.assign(
      scheduling.victims.begin(),
      scheduling.victims.begin() + std::min(std::ssize(scheduling.victims), kMaxListed));
  if (pod.flavors != nullptr) {
    reservation.queue = pod.flavors->queue;
    reservation.flavors = pod.flavors->flavors;
  }
  return reservation;
}

}  // namespace amvgpu
