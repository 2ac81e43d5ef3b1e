#include "scheduler/apply/apply.h"

#include "scheduler/apply/admission_counts.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/apply/pod_events.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/quota/queue.h"

namespace amvgpu {
namespace {

void Place(SchedulerState& state, PodPlacement& placement, PodState pod_state) {
  if (placement.flavors)
    state.cache.SetFlavors(*placement.pod,
                           std::make_unique<FlavorAssignment>(*std::move(placement.flavors)));
  state.cache.Place(*placement.pod, *placement.node, std::move(placement.allocations), pod_state);
}

// Returns the pods that must stop. A victim that loses a reservation gives its own victims back,
// and these may be ours too, so they are then chosen again.
std::vector<const PodInfo*> ChooseVictims(SchedulerState& state,
                                          const std::vector<Victim>& victims) {
  std::vector<const PodInfo*> stopping;
  do {
    stopping.clear();
    for (const Victim& victim : victims) ChooseVictim(state, victim, stopping);
  } while (std::ranges::any_of(stopping, [](const PodInfo* it) { return it->leaves_by == 0; }));
  return stopping;
}

// Each victim is listed by one pod of the gang, on the same node if there is one. So no annotation
// grows with the size of a gang.
std::vector<std::vector<std::string>> DealVictims(const std::vector<PodPlacement>& placements,
                                                  const std::vector<const PodInfo*>& stopping) {
  std::vector<std::vector<std::string>> lists(placements.size());
  if (stopping.empty()) return lists;
  absl::flat_hash_map<const NodeInfo*, std::vector<size_t>> by_node;
  for (size_t i = 0; i < placements.size(); ++i) by_node[placements[i].node].push_back(i);
  size_t turn = 0;
  for (const PodInfo* victim : stopping) {
    const std::vector<size_t>* const there = Find(by_node, victim->node);
    lists[there == nullptr ? turn % lists.size() : (*there)[turn % there->size()]].push_back(
        victim->uid);
    ++turn;
  }
  return lists;
}

void Perform(SchedulerState& state, Admit& admit) {
  Cache& cache = state.cache;
  const Workload& workload = *admit.placements.front().pod->workload;
  if (admit.replaced != nullptr) ForgetPod(state, std::string(admit.replaced->uid));
  if (!workload.started) {
    cache.SetAdmitted(workload, cache.NextEventTime());
    cache.Edit(workload).pods_admitted = static_cast<int>(admit.placements.size());
    CountAdmission(state, workload);
  }
  if (cache.ReleaseBackfill(workload)) state.queue.NoteFreeRoom();
  std::vector<const Workload*> preempted;
  for (const Victim& victim : admit.victims) {
    cache.NoteContention(workload, *victim.workload);
    if (!victim.moves_to) preempted.push_back(victim.workload);
  }
  CountPreemptions(state, *admit.placements.front().pod, preempted);
  const std::vector<const PodInfo*> stopping = ChooseVictims(state, admit.victims);
  std::vector<std::vector<std::string>> victims = DealVictims(admit.placements, stopping);
  for (size_t i = 0; i < admit.placements.size(); ++i) {
    PodPlacement& placement = admit.placements[i];
    if (placement.pod->state == PodState::kNominated) DropReservation(state, *placement.pod);
    Place(state, placement, stopping.empty() ? PodState::kAssumed : PodState::kNominated);
    StartReservation(state, *placement.pod, std::move(victims[i]), stopping.size());
  }
  Requeue(state, workload);
}

void Perform(SchedulerState& state, Wait& wait) {
  const Workload& workload = *wait.workload;
  if (wait.replaced != nullptr) ForgetPod(state, std::string(wait.replaced->uid));
  if (wait.until != 0) state.cache.Edit(workload).backoff_until = wait.until;
  for (const Charge& charge : wait.withheld) state.cache.Withhold(charge);
  for (const PodInfo* pod : workload.pods) {
    if (AwaitsDecision(*pod)) SetExplanation(state, *pod, wait.why);
  }
  if (wait.backfill) {
    state.cache.ReserveBackfill(*std::move(wait.backfill));
  } else if (state.cache.ReleaseBackfill(workload)) {
    state.queue.NoteFreeRoom();
  }
  if (wait.retry_at != 0)
    state.retry_at = std::min(wait.retry_at, state.retry_at.value_or(wait.retry_at));
  // Fair sharing allows a workload that has contended fewer victims than its equals.
  if (wait.lacks_room && !state.cache.HasContended(workload))
    state.queue.RememberRefusal(workload, wait.why);
  state.queue.SetAside(workload, wait.lacks_room && workload.queue != nullptr &&
                                     workload.queue->spec.strict_fifo &&
                                     (!workload.started || workload.is_incomplete));
}

void Perform(SchedulerState& state, Assume& assume) {
  const PodInfo& pod = *assume.placement.pod;
  const bool has_quota = pod.workload->needs_admission();
  if (!has_quota && !pod.workload->started) CountAdmission(state, *pod.workload);
  if (pod.state == PodState::kNominated) DropReservation(state, pod);
  if (pod.node != nullptr) state.queue.NoteFreeRoom();
  Place(state, assume.placement, PodState::kAssumed);
  // The Binding follows in a moment, so only a quota's admission is worth a write of its own.
  state.cache.Edit(pod).scheduling->writes_reservation = has_quota;
  if (!has_quota) state.cache.SetAdmitted(*pod.workload, state.cache.NextEventTime());
  MoveUnbound(state, pod, PodState::kAssumed);
  Requeue(state, *pod.workload);
}

void Perform(SchedulerState& state, Nominate& nominate) {
  Cache& cache = state.cache;
  const PodInfo& pod = *nominate.placement.pod;
  for (const std::string& uid : nominate.victims) {
    const PodInfo* const victim = cache.FindPod(uid);
    if (victim != nullptr && victim->leaves_by == 0) cache.SetLeaving(*victim, cache.now());
  }
  Place(state, nominate.placement, PodState::kNominated);
  cache.SetAdmitted(*pod.workload, cache.NextEventTime());
  StartReservation(state, pod, nominate.victims, nominate.victims.size());
  Requeue(state, *pod.workload);
}

}  // namespace

void Apply(SchedulerState& state, Decision decision) {
  std::visit([&](auto& it) { Perform(state, it); }, decision);
}

}  // namespace amvgpu
