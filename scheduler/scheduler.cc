#include "scheduler/scheduler.h"

#include "api/reasons.h"
#include "api/registration.h"
#include "scheduler/apply/apply.h"
#include "scheduler/apply/membership.h"
#include "scheduler/apply/moving.h"
#include "scheduler/apply/node_events.h"
#include "scheduler/apply/pod_events.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/apply/shared_claims.h"
#include "scheduler/apply/timeouts.h"
#include "scheduler/cache/fair_share.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/decide/schedule.h"
#include "scheduler/decide/under_quota.h"

namespace amvgpu {

const Cache& Scheduler::SyncedCache() {
  SyncQuotas(state_);
  return state_.cache;
}

Status Scheduler::UpdateNode(const ClusterNode& node) {
  const StatusOr<NodeDevices> offer = ReadNodeDevices(node);
  ObserveNode(state_, node, offer.value_or(NodeDevices()));
  return offer.status();
}

void Scheduler::RemoveNode(const std::string& uid) {
  state_.cache.RemoveNode(uid);
  state_.queue.NoteFreeRoom();
}

void Scheduler::UpdateResourceQuota(const ResourceQuota& quota) {
  if (state_.cache.UpdateResourceQuota(quota)) state_.queue.NoteFreeRoom();
}

void Scheduler::RemoveResourceQuota(const std::string& uid) {
  state_.cache.RemoveResourceQuota(uid);
  state_.queue.NoteFreeRoom();
}

void Scheduler::UpdateObject(const std::string& kind, const json::value& object) {
  state_.cache.EditCatalog().Update(kind, object);
}

void Scheduler::RemoveObject(const std::string& uid) { state_.cache.EditCatalog().Remove(uid); }

void Scheduler::UpdatePod(const ClusterPod& pod) {
  if (const PodInfo* const known = ObservePod(state_, pod))
    state_.cache.Edit(*known).watched = true;
}

void Scheduler::RemovePod(std::string_view uid) { ForgetPod(state_, uid); }

void Scheduler::StartLeading() {
  state_.leading = true;
  SyncQuotas(state_);
  AdoptStoredPastUse();
  state_.queue.NoteFreeRoom();
  for (const auto& [uid, pod] : state_.cache.pods()) {
    // Only kube-scheduler can say where a pod that has passed the gate may go.
    SchedulingInfo* const scheduling = state_.cache.Edit(*pod).scheduling.get();
    if (scheduling != nullptr && !scheduling->gated && pod->requirements->uses_devices())
      scheduling->needs_waking = scheduling->rejected;
    if (scheduling != nullptr) JoinWorkload(state_, *pod);  // a standby has sent no warnings
    if (pod->shows_waiting || scheduling != nullptr) state_.writes.routine.Add(pod->uid, 0);
  }
  ReviewMoves(state_);  // before any pod can take a place that the last leader has reserved
}

void Scheduler::StopLeading() {
  Scheduler empty(cache().settings());
  empty.SetTime(cache().now());
  empty.state_.counters.preempted_pods = counters().preempted_pods;
  empty.state_.counters.moved_pods = counters().moved_pods;
  empty.state_.counters.healed = counters().healed;
  *this = std::move(empty);
}

bool Scheduler::HasWork() const {
  const Catalog& catalog = cache().catalog();
  return state_.queue.has_work() || retry_is_due_ || catalog.queues_changed ||
         catalog.volumes_changed || !catalog.changed_namespaces.empty();
}

bool Scheduler::HasWriteDue() const {
  const Time now = cache().now();
  return !state_.writes.to_warn.empty() || !state_.writes.to_delete.empty() ||
         state_.writes.urgent.next_time().value_or(now + 1) <= now ||
         state_.writes.routine.next_time().value_or(now + 1) <= now;
}

void Scheduler::ScheduleOne() {
  if (const Workload* const workload = TakeNext()) Conclude(workload->queue, Decide(*workload));
}

const Workload* Scheduler::TakeNext() {
  SchedulingQueue& queue = state_.queue;
  SyncQuotas(state_);
  while (queue.TakeFreeRoom()) {
    ReviewNominees();
    retry_is_due_ = true;
  }
  StartPass();
  if (queue.round_is_over()) {
    for (const Queue* each : queue.QueuesWithHeads()) GiveTurn(each, /*even_to_borrow=*/true);
    if (queue.round_is_over()) queue.NoteIdle();
  }
  is_in_pass_ = !queue.round_is_over();
  has_tried_all_ |= !is_in_pass_;
  return is_in_pass_ ? queue.HeadOf(queue.TakeTurn()) : nullptr;
}

void Scheduler::Conclude(const Queue* queue, Decision decision) {
  Apply(state_, std::move(decision));
  // As in Kueue, each queue's head gets one turn in a round. But a queue within its quota goes on
  // at once, so that no borrower starts on room that would be taken back a moment later. Under
  // fair sharing the lowest share goes on, for the same reason.
  GiveTurn(queue, /*even_to_borrow=*/cache().settings().fair_sharing);
}

void Scheduler::ReviewNominees() {
  // Each victim's end brings us here, so a large gang is left to the ticks while it has any.
  const auto has_victim_left = [&](const PodInfo* pod) {
    return pod->state == PodState::kNominated &&
           std::ranges::any_of(pod->scheduling->victims, [&](const std::string& uid) {
             return cache().FindPod(uid) != nullptr;
           });
  };
  for (const Workload* workload : NominatedWorkloads(cache())) {
    if (workload->pods.size() > 1 &&
        std::any_of(workload->pods.rbegin(), workload->pods.rend(), has_victim_left))
      continue;
    ReviewNominations(state_, *workload);
    const PodInfo& pod = *workload->pods.front();
    if (pod.state != PodState::kNominated || workload->needs_admission()) continue;
    if (std::optional<Admit> move = MoveToFreeRoom(cache(), pod)) Apply(state_, *std::move(move));
  }
}

// Free room sends us back to the front of the queues, but not so often that their ends starve.
void Scheduler::StartPass() {
  constexpr Time kLongestPass = 1000;
  const Time now = cache().now();
  if (!is_in_pass_) pass_started_ = now;
  if (now >= pass_started_ + kLongestPass || !std::exchange(retry_is_due_, false)) return;
  state_.queue.RetryAll();
  state_.cache.ClearWithheld();
  retried_at_ = now;
}

void Scheduler::GiveTurn(const Queue* queue, bool even_to_borrow) {
  const Workload* const head = state_.queue.HeadOf(queue);
  if (head == nullptr) return;
  const bool competes = queue != nullptr && queue->root->queues.size() > 1 && queue->is_active() &&
                        !head->is_incomplete && state_.queue.KnownRefusal(*head) == nullptr;
  QuotaPosition position =
      competes ? PositionOf(cache(), IntoSets(cache(), NextToAdmit(*head))) : QuotaPosition();
  if (even_to_borrow || !position.borrows())
    state_.queue.GiveTurn(
        {queue, head->is_incomplete, std::move(position), head->priority, head->created});
}

// Schedule, unless the queue knows the answer already.
Decision Scheduler::Decide(const Workload& workload) const {
  const Workload* const blocker = state_.queue.BlockerOf(workload.queue);
  const bool is_blocked = blocker != nullptr && GoesBefore(*blocker, workload);
  std::shared_ptr<const Explanation> known = state_.queue.KnownRefusal(workload);
  if (!is_blocked && known == nullptr) return Schedule(cache(), workload);
  if (std::optional<Wait> wait = WhyNotNow(cache(), workload)) return *std::move(wait);
  if (!is_blocked) return Wait{&workload, std::move(known), /*lacks_room=*/true};
  return Wait{&workload,
              std::make_shared<Explanation>(Condition{
                  reasons::kWaitingForQuota,
                  fmt::format("{} is StrictFIFO, and {} is ahead.", workload.queue->Title(),
                              NameShownTo(workload, *blocker, cache().settings()))})};
}

void Scheduler::Tick() {
  SyncQuotas(state_);
  ExpireTimeouts(state_);
  for (const auto& [key, sharers] : state_.sharers) ReviewSharers(state_, key);
  state_.cache.SetPastUse(PastUseUntilNow(cache()));
  if (state_.retry_at && cache().now() >= *state_.retry_at) {
    state_.retry_at.reset();
    retry_is_due_ = true;
  }
  // An admission can turn a queue into a borrower, and so give a waiting workload its victims.
  constexpr Time kRetryEvery = 30'000;
  if (cache().now() >= retried_at_ + kRetryEvery) retry_is_due_ = true;
}

void Scheduler::EndBackoffs() {
  state_.cache.ForgetAllBackoffs();
  for (const auto& [key, workload] : cache().workloads()) {
    if (std::exchange(state_.cache.Edit(*workload).backoff_until, 0) != 0)
      Requeue(state_, *workload);
  }
}

void Scheduler::Sweep() {
  if (!leading()) {
    // Only a leader works these off.
    state_.writes.urgent.RemoveIf(
        [&](const std::string& uid) { return cache().FindPod(uid) == nullptr; });
    Catalog& catalog = state_.cache.EditCatalog();
    catalog.queues_changed |= !std::exchange(catalog.changed_namespaces, {}).empty();
  }
  state_.cache.ForgetUnused();
}

}  // namespace amvgpu
