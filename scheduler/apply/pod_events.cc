#include "scheduler/apply/pod_events.h"

#include <algorithm>

#include "api/booking.h"
#include "api/names.h"
#include "api/reasons.h"
#include "scheduler/apply/bursting.h"
#include "scheduler/apply/healing.h"
#include "scheduler/apply/idleness.h"
#include "scheduler/apply/membership.h"
#include "scheduler/apply/moving.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/apply/resizing.h"
#include "scheduler/apply/shared_claims.h"
#include "scheduler/cache/gangs.h"

namespace amvgpu {
namespace {

using SharedRequirements = std::shared_ptr<const PodRequirements>;

// None if the booking is malformed: no plugin will serve it.
Allocations AllocationsIn(const std::string& booking, const PodInfo& pod) {
  return DecodeAllocations(booking, pod.requirements->gpus).value_or(Allocations());
}

void AdoptFlavors(Cache& cache, const PodInfo& pod, const Reservation& reservation) {
  cache.SetFlavors(pod, reservation.queue.empty() ? nullptr
                                                  : std::make_unique<FlavorAssignment>(
                                                        reservation.queue, reservation.flavors));
}

void ObserveBound(SchedulerState& state, const PodInfo& pod, const ClusterPod& object,
                  SharedRequirements requirements) {
  Cache& cache = state.cache;
  const bool was_bound = pod.state == PodState::kBound;
  // The node has granted the first booking, whatever anyone writes into the annotation later.
  const bool keeps_booking = was_bound && !pod.allocations.empty();
  if (was_bound && pod.requirements == requirements && pod.init_done == object.init_done &&
      (keeps_booking || !requirements->wants_devices()))
    return;
  // A pod that follows another has no devices of its own, whatever was reserved for it.
  if (requirements->own != nullptr && !pod.allocations.empty()) {
    cache.Place(pod, *pod.node, {}, pod.state);
    state.queue.NoteFreeRoom();
  }
  cache.SetRequirements(pod, std::move(requirements), object.init_done);
  Allocations allocations =
      keeps_booking ? pod.allocations
                    : AllocationsIn(ValueOf(object.annotations, names::kAllocated), pod);
  if (pod.node != nullptr &&
      (was_bound || pod.node->name != object.node || pod.allocations != allocations))
    state.queue.NoteFreeRoom();
  cache.Place(pod, cache.NodeNamed(object.node), std::move(allocations), PodState::kBound);
  if (pod.flavors == nullptr && cache.settings().serves_kueue)
    AdoptFlavors(
        cache, pod,
        DecodeReservation(ValueOf(object.annotations, names::kHold)).value_or(Reservation()));
  JoinWorkload(state, pod);
  Requeue(state, *pod.workload);
}

void ObserveContainers(SchedulerState& state, const PodInfo& pod, const ClusterPod& object) {
  PodRecord& record = state.cache.Edit(pod);
  WaitingContainers waiting = WaitingContainersOf(object);
  record.waiting =
      waiting.positions.empty() ? nullptr : std::make_unique<WaitingContainers>(std::move(waiting));
  if (!pod.is_plugin) return;
  // kubelet can report a container's end before it withdraws the condition.
  record.serves = object.ready && std::ranges::all_of(object.containers, [](const Container& it) {
                    return it.running || it.role == Role::kInit;
                  });
  ReviewPlugin(state, *pod.node);
}

// What its author can still change of a bound pod, and what a move must know of it.
void ObserveElasticity(SchedulerState& state, const PodInfo& pod, const ClusterPod& object) {
  if (!pod.requirements->uses_devices()) return;
  PodRecord& record = state.cache.Edit(pod);
  if (!record.volume_claims && !object.volume_claims.empty())
    record.volume_claims = std::make_unique<std::vector<std::string>>(object.volume_claims);
  if (const Elasticity& wanted = object.owner.options.elasticity;
      wanted != pod.owner->options.elasticity) {
    OwnerInfo changed = *pod.owner;
    changed.options.elasticity = wanted;
    record.owner = state.cache.Intern(changed);
    JoinWorkload(state, pod);
  }
  ObserveBurst(state, pod, object);
  ObserveIdleness(state, pod, object);
  NoteMoveRequest(state, pod, object);
}

// A standby follows the leader's annotations.
void AdoptReservation(SchedulerState& state, const PodInfo& pod) {
  Cache& cache = state.cache;
  SchedulingInfo& scheduling = *cache.Edit(pod).scheduling;
  const Reservation reservation =
      DecodeReservation(scheduling.written_reservation).value_or(Reservation());
  scheduling.spared = reservation.spared;
  scheduling.yields_until = reservation.yields_until;
  scheduling.writes_reservation = false;  // so that nothing is scheduled for writing
  AdoptFlavors(cache, pod, reservation);
  if (!pod.requirements->wants_devices() && !scheduling.gated &&
      !scheduling.written_reservation.empty()) {
    cache.Place(pod, cache.nowhere(), {}, PodState::kAssumed);
  } else if (!reservation.node.empty()) {
    cache.Place(pod, cache.NodeNamed(reservation.node), AllocationsIn(reservation.allocated, pod),
                PodState::kNominated);
  } else {
    cache.Move(pod, PodState::kPending);
  }
  scheduling.victims = reservation.victims;
  MoveUnbound(state, pod, pod.state);
  scheduling.writes_reservation = true;
}

void ObserveUnbound(SchedulerState& state, const PodInfo& pod, const ClusterPod& object,
                    SharedRequirements requirements) {
  Cache& cache = state.cache;
  PodRecord& record = cache.Edit(pod);
  const bool is_new = !record.scheduling;
  if (is_new)
    record.scheduling = std::make_unique<SchedulingInfo>(SchedulingInfo{.since = cache.now()});
  requirements = PinIfReplacement(state, pod, requirements, is_new);
  SchedulingInfo& scheduling = *record.scheduling;
  // Its labels cannot move a pod that has been admitted.
  const OwnerInfo* const owner = pod.node == nullptr ? cache.Intern(object.owner) : pod.owner;
  bool changed = std::exchange(record.owner, owner) != owner || scheduling.gated != object.gated ||
                 scheduling.gated_by_others != object.gated_by_others;
  if (scheduling.gated && !object.gated) scheduling.since = cache.now();
  scheduling.gated = object.gated;
  scheduling.gated_by_others = object.gated_by_others;
  scheduling.written_reservation = ValueOf(object.annotations, names::kHold);
  scheduling.written_condition = object.condition;
  scheduling.rejected = object.unschedulable;
  scheduling.volume_claims = object.volume_claims;
  if (pod.requirements != requirements && pod.state != PodState::kBinding) {
    // A reservation stands if only the rules for nodes have changed: the extender checks it again.
    if (pod.node != nullptr && (pod.requirements->gpus != requirements->gpus ||
                                pod.requirements->resources != requirements->resources))
      DropReservation(state, pod);
    cache.SetRequirements(pod, std::move(requirements), /*init_done=*/false);
    changed = true;
  }
  if (!state.leading) AdoptReservation(state, pod);
  if (!changed && state.leading) return;
  JoinWorkload(state, pod);
  if (pod.node == nullptr || !state.leading) Requeue(state, *pod.workload);
}

// A Job counts its own successes.
void NoteSuccess(Cache& cache, const ClusterPod& object) {
  const OwnerName& owner = object.owner.owner;
  const std::string& group = object.owner.group;
  const bool has_gang_owner = IsGangKind(owner.kind);
  if (has_gang_owner ? owner.kind == "Job" : group.empty()) return;
  cache.NoteSuccess(object.uid, has_gang_owner ? ObjectKey{owner.kind, object.name.ns, owner.name}
                                               : ObjectKey{kPodGroup, object.name.ns, group});
}

// Most pods of a cluster have no GPU, and the end of one must not have every waiting workload
// tried again. It cannot help one if its node had room for the largest of them anyway.
bool MayBeInTheWay(const SchedulerState& state, const PodInfo& pod) {
  if (pod.node == nullptr) return false;
  const Cache& cache = state.cache;
  if (pod.requirements->uses_devices() || !pod.charges.empty() || pod.workload->is_gang() ||
      !cache.nominated().empty())
    return true;
  ResourceList needed = state.queue.largest_need();
  needed.Add(pod.node->requested.resources, 1);
  for (const auto& [queue, reservation] : cache.backfill()) {
    for (const BackfillReservation::Piece& piece : reservation.pieces) {
      if (piece.node == pod.node) needed.Add(piece.requirements->resources, 1);
    }
  }
  return !std::ranges::equal(needed.amounts, pod.node->resources.amounts, std::less_equal());
}

void RemovePod(SchedulerState& state, const PodInfo* pod) {
  if (pod == nullptr) return;
  Cache& cache = state.cache;
  state.writes.under_way.erase(pod->uid);
  state.writes.grace_to_cut.erase(pod->uid);
  state.writes.grace_over.erase(pod->uid);
  state.writes.to_annotate.erase(pod->uid);
  state.move_requests.erase(pod->uid);
  state.marked_bursters.erase(pod->uid);
  ReviewSharers(state, LeaveSharers(state, *pod));

  // A watch that is behind our own reads can bring an ended pod back, to end again.
  if (std::string uid = "vacancy of " + pod->uid;
      NeedsReplacement(cache, *pod) && cache.FindPod(uid) == nullptr) {
    cache.KeepRoomOf(*pod, std::move(uid));
    PodRecord& record = cache.Edit(*pod);
    record.reserved_until = cache.now() + Time{cache.settings().vacancy_seconds} * 1000;
    record.deletion = Deletion::kNone;
    cache.SetLost(*pod, false);
    record.shows_waiting = false;
    record.resize = nullptr;
    return;
  }
  if (pod->state == PodState::kNominated) DropReservation(state, *pod);
  if (MayBeInTheWay(state, *pod)) state.queue.NoteFreeRoom();
  LeaveWorkload(state, *pod);
  const NodeInfo* const served = pod->is_plugin ? pod->node : nullptr;
  cache.RemovePod(*pod);
  if (served != nullptr) ReviewPlugin(state, *served);
}

}  // namespace

const PodInfo* ObservePod(SchedulerState& state, const ClusterPod& object) {
  Cache& cache = state.cache;
  const PodInfo* pod = cache.FindPod(object.uid);
  if (pod != nullptr && object.version < pod->version) return pod;
  const bool is_bound = !object.node.empty();
  if (pod != nullptr && !is_bound && pod->state == PodState::kBound) return pod;
  const bool is_ours = object.gated || cache.settings().IsOwnScheduler(object.scheduler) ||
                       pod != nullptr || object.annotations.contains(names::kHold);
  if (object.phase == "Succeeded") NoteSuccess(cache, object);
  if (object.finished()) NoteIfRejected(state, object);
  if (object.finished() || (!is_bound && (object.deleting || !is_ours))) {
    RemovePod(state, pod);
    return nullptr;
  }
  if (pod == nullptr) pod = &cache.AddPod(object);
  PodRecord& record = cache.Edit(*pod);
  record.version = object.version;
  record.is_replaceable = IsReplaceable(object);
  record.can_be_moved = object.can_be_moved;
  record.stays_on_node = object.stays_on_node;
  if (*record.labels != object.all_labels) record.labels = cache.Intern(object.all_labels);
  const bool starts_to_leave = object.deleting && !pod->is_deleted();
  if (starts_to_leave) record.deletion = Deletion::kTerminating;
  if (object.deleting) cache.SetLeaving(*pod, object.gone_by);
  if (object.phase == "Running" && !std::exchange(record.running, true) && pod->workload != nullptr)
    ++cache.Edit(*pod->workload).pods_started;
  record.shows_waiting =
      !object.condition.reason.empty() && object.condition.reason != reasons::kAdmitted;
  if (is_bound) NoteResize(state, *pod, object);
  const ClusterPod& sized = pod->resize ? pod->resize->object : object;
  SharedRequirements requirements =
      RequirementsAmongSharers(state, *pod, cache.RequirementsOf(sized), object.node);
  if (is_bound) {
    ObserveBound(state, *pod, sized, std::move(requirements));
    ObserveContainers(state, *pod, object);
    ObserveElasticity(state, *pod, object);
    ReviewResize(state, *pod);
    if (pod->shows_waiting && state.leading) state.writes.routine.Add(pod->uid, 0);
  } else {
    ObserveUnbound(state, *pod, object, std::move(requirements));
  }
  if (is_bound) ReviewSharers(state, pod->requirements->shared_claims);
  if (starts_to_leave) Requeue(state, *pod->workload);
  ReviewLoss(state, *pod);
  return pod;
}

void ReviewLoss(SchedulerState& state, const PodInfo& pod) {
  const bool is_lost = pod.is_deleted() && state.cache.now() >= pod.leaves_by &&
                       pod.node != nullptr && !IsUp(*pod.node);
  if (is_lost == pod.is_lost) return;
  state.cache.SetLost(pod, is_lost);
  state.queue.NoteFreeRoom();
}

void ReviewPlugin(SchedulerState& state, const NodeInfo& node) {
  if (state.cache.ReviewPlugin(node)) state.queue.NoteFreeRoom();
}

void ForgetPod(SchedulerState& state, std::string_view uid) {
  state.rejected.erase(std::string(uid));
  state.cache.ForgetSuccess(uid);
  RemovePod(state, state.cache.FindPod(uid));
}

}  // namespace amvgpu
