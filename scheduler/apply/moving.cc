#include "scheduler/apply/moving.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/apply/evictions.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/decide/moves.h"

namespace amvgpu {
namespace {

void AnswerMoveRequest(SchedulerState& state, const PodInfo& pod, const std::string& text) {
  if (state.cache.moves().contains(pod.uid)) return;  // it is the record of our own move
  const StatusOr<MoveTarget> target = DecodeMoveTarget(text);
  StatusOr<Victim> move = target.ok() ? DecideMove(state.cache, pod, *target) : target.status();
  if (pod.leaves_by != 0) {
    // The last leader has evicted it.
    if (move.ok() && move->moves_to)
      state.cache.StartMove(pod, *move->moves_to->node, move->moves_to->allocations);
  } else if (move.ok()) {
    std::vector<const PodInfo*> stopping;
    ChooseVictim(state, *move, stopping);
    OrderEviction(state, pod);
  } else {
    state.writes.to_warn[pod.uid] = {reasons::kMoveRefused,
                                     "The pod is not moved: " + Message(move.status())};
    SetAnnotation(state, pod, names::kMoveTo, "");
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

std::shared_ptr<const PodRequirements> PinIfReplacement(SchedulerState& state, const PodInfo& pod,
                                                        std::shared_ptr<const PodRequirements> own,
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
    const PodInfo* const pod = cache.FindPod(uid);
    if (pod != nullptr && state.move_requests.contains(uid))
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
