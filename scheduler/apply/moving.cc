#include "scheduler/apply/moving.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/decide/moves.h"

namespace amvgpu {
namespace {

// A moved pod's quota is free once it has gone, but its new place is not. Without this rule,
// pods that nothing replaces could keep far more cards than their quota allows.
bool KeepsPlaceInVain(const Cache& cache, const std::string& ns) {
  constexpr Time kReplacedWithin = 5000;
  return FindIf(cache.moves(), [&](const auto& it) {
           return it.second.owner.ns == ns &&
                  cache.now() > it.second.changed_at + kReplacedWithin &&
                  cache.FindPod(it.first) == nullptr;
         }) != nullptr;
}

// The last leader has evicted the pod, so its replacement may be waiting already.
void ResumeMove(SchedulerState& state, const PodInfo& pod, const NewPlace& place) {
  Cache& cache = state.cache;
  cache.StartMove(pod, *place.node, place.allocations);
  for (const PodInfo* other : cache.NamespaceOf(pod.name.ns).pods) {
    if (other->state != PodState::kPending || other->scheduling->pin != nullptr) continue;
    auto pinned = PinIfReplacement(state, *other, other->requirements, /*is_new=*/true);
    if (other->scheduling->pin == nullptr) continue;
    cache.SetRequirements(*other, std::move(pinned), /*init_done=*/false);
    Requeue(state, *other->workload);
  }
}

void AnswerMoveRequest(SchedulerState& state, const PodInfo& pod, const std::string& text) {
  if (state.cache.moves().contains(pod.uid)) return;  // it is the record of our own move
  const StatusOr<MoveTarget> target = DecodeMoveTarget(text);
  StatusOr<Victim> move = target.ok() ? DecideMove(state.cache, pod, *target) : target.status();
  if (pod.leaves_by != 0) {
    if (move.ok() && move->moves_to) ResumeMove(state, pod, *move->moves_to);
    return;
  }
  if (move.ok() && KeepsPlaceInVain(state.cache, pod.name.ns))
    move = Invalid("an earlier move in its namespace still waits for its replacement");
  if (move.ok()) {
    std::vector<const PodInfo*> stopping;
    ChooseVictim(state, *move, stopping);
    OrderEviction(state, pod);
  } else {
    state.writes.to_warn[pod.uid] = {reasons::kMoveRefused,
                                     "The pod is not moved: " + Message(move.status())};
  }
}

bool HasLapsed(const Cache& cache, const PodMove& move) {
  // A replacement that does not take the place at once is kept from it by something else.
  constexpr Time kTakenWithin = 15'000;
  const Time lasts = move.replacement.empty()
                         ? std::max(kTakenWithin, Time{cache.settings().vacancy_seconds} * 1000)
                         : kTakenWithin;
  return cache.now() > move.changed_at + lasts;
}

}  // namespace

void NoteMoveRequest(SchedulerState& state, const PodInfo& pod, const ClusterPod& object) {
  const std::string* const text = Find(object.annotations, names::kMoveTo);
  if (text == nullptr) {
    state.move_requests.erase(pod.uid);
    return;
  }
  MoveRequest& request = state.move_requests[pod.uid];
  if (request.text != *text) request = {*text, state.cache.moves().contains(pod.uid)};
}

std::shared_ptr<const PodRequirements> PinIfReplacement(
    SchedulerState& state, const PodInfo& pod, const std::shared_ptr<const PodRequirements>& own,
    bool is_new) {
  Cache& cache = state.cache;
  std::shared_ptr<const Pin>& pin = cache.Edit(pod).scheduling->pin;
  if (pin != nullptr) pin = std::make_shared<Pin>(pin->target, own);
  for (const auto& [uid, move] : cache.moves()) {
    if (!is_new || pin != nullptr) break;
    if (cache.FindPod(move.replacement) != nullptr || move.owner != IdentityOf(pod, {}) ||
        !AreInterchangeable(*move.requirements, *own))
      continue;
    pin = std::make_shared<Pin>(TargetOf(move.node->name, move.allocations), own);
    cache.UpdateMove(uid, pod.uid);
  }
  return pin == nullptr ? own : cache.Intern(PinnedTo(pin->target, *own));
}

void ReviewMoves(SchedulerState& state) {
  Cache& cache = state.cache;
  for (auto& [uid, request] : state.move_requests) {
    const PodInfo* const pod = cache.FindPod(uid);
    if (pod != nullptr && !std::exchange(request.is_answered, true))
      AnswerMoveRequest(state, *pod, request.text);
  }
  std::vector<std::string> ended;
  for (const auto& [uid, move] : cache.moves()) {
    const PodInfo* const pod = cache.FindPod(uid);
    if (pod != nullptr && IsLeaving(*pod, cache.now())) {
      cache.UpdateMove(uid, move.replacement);
      if (pod->is_deleted()) CapGracePeriod(state, *pod);
    } else if (pod != nullptr || HasLapsed(cache, move)) {
      ended.push_back(uid);
    }
  }
  for (const std::string& uid : ended) {
    cache.EndMove(uid);
    state.queue.NoteFreeRoom();
  }
  // A new leader would take the annotation of a move that has ended for one to resume.
  for (const auto& [uid, request] : state.move_requests) {
    const PodInfo* const pod = cache.FindPod(uid);
    if (pod != nullptr && !cache.moves().contains(uid))
      SetAnnotation(state, *pod, names::kMoveTo, "");
  }
}

void ReviewPin(SchedulerState& state, const PodInfo& pod) {
  if (pod.state != PodState::kPending || pod.scheduling->pin == nullptr ||
      state.cache.MoveReplacedBy(pod) != nullptr)
    return;
  SchedulingInfo& scheduling = *state.cache.Edit(pod).scheduling;
  state.cache.SetRequirements(pod, std::exchange(scheduling.pin, nullptr)->own,
                              /*init_done=*/false);
  Requeue(state, *pod.workload);
}

}  // namespace amvgpu
