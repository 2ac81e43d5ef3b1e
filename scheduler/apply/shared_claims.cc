#include "scheduler/apply/shared_claims.h"

#include "base/collections.h"
#include "scheduler/apply/membership.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/fit/fit.h"

namespace amvgpu {
namespace {

// Long enough for the pre-emptor to turn to the next holder.
constexpr Time kClosedFor = 60'000;

bool IsOnItsWayOrBound(const PodInfo& pod) {
  return pod.state == PodState::kBinding || pod.state == PodState::kBound;
}

const PodInfo* HolderAmong(const Sharers& sharers) {
  for (const PodState state : {PodState::kBound, PodState::kBinding}) {
    for (const PodInfo* pod : sharers.pods) {
      if (pod->state == state && !pod->allocations.empty()) return pod;
    }
  }
  return nullptr;
}

// A new pod does not follow onto a card that is faulty or cordoned. Nor does it follow pods that
// are being evicted, or their replacements would keep the devices for ever.
std::shared_ptr<const PodRequirements> Beside(Cache& cache, const Sharers& sharers,
                                              std::shared_ptr<const PodRequirements> own,
                                              const std::string& node) {
  const PodInfo* const holder = HolderAmong(sharers);
  if (holder == nullptr || AlignBooking(holder->allocations, *own).empty()) return own;
  const bool is_open =
      !holder->eviction && cache.now() >= sharers.closed_until && ReservationIsSound(*holder);
  if (node.empty() ? !is_open : node != holder->node->name) return own;
  PodRequirements following = *own;
  following.gpus = {};
  following.slots = 0;
  following.pinned_node = holder->node->name;
  following.own = std::move(own);
  return cache.Intern(std::move(following));
}

const PodInfo* HandOverBooking(SchedulerState& state, const Sharers& sharers) {
  for (const PodInfo* pod : sharers.pods) {
    if (!IsOnItsWayOrBound(*pod) || pod->requirements->own == nullptr) continue;
    state.cache.SetRequirements(*pod, pod->requirements->own, pod->init_done);
    state.cache.Place(*pod, *pod->node, AlignBooking(sharers.booking, *pod->requirements),
                      pod->state);
    JoinWorkload(state, *pod);
    return pod;
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<const PodRequirements> RequirementsAmongSharers(
    SchedulerState& state, const PodInfo& pod, std::shared_ptr<const PodRequirements> own,
    const std::string& node) {
  if (pod.requirements != nullptr && pod.requirements->shared_claims != own->shared_claims)
    LeaveSharers(state, pod);
  if (own->shared_claims.empty()) return own;
  Sharers& sharers = state.sharers[own->shared_claims];
  if (!Contains(sharers.pods, &pod)) sharers.pods.push_back(&pod);
  if (IsOnItsWayOrBound(pod) && !pod.allocations.empty()) return own;
  return Beside(state.cache, sharers, std::move(own), node);
}

std::string LeaveSharers(SchedulerState& state, const PodInfo& pod) {
  const auto entry = state.sharers.find(pod.requirements->shared_claims);
  if (entry == state.sharers.end()) return "";
  std::erase(entry->second.pods, &pod);
  if (pod.eviction) entry->second.closed_until = state.cache.now() + kClosedFor;
  if (!entry->second.pods.empty()) return entry->first;
  state.sharers.erase(entry);
  return "";
}

void ReviewSharers(SchedulerState& state, const std::string& key) {
  Sharers* const sharers = Find(state.sharers, key);
  if (sharers == nullptr) return;
  const PodInfo* holder = HolderAmong(*sharers);
  if (holder == nullptr) holder = HandOverBooking(state, *sharers);
  if (holder != nullptr) sharers->booking = holder->allocations;
  if (holder == nullptr) sharers->closed_until = 0;
  for (const PodInfo* pod : sharers->pods) {
    if (pod->state >= PodState::kBinding) continue;
    const std::shared_ptr<const PodRequirements>& present = pod->requirements;
    auto wanted = Beside(state.cache, *sharers, present->own ? present->own : present, "");
    if (wanted == present) continue;
    if (pod->node != nullptr) DropReservation(state, *pod);
    state.cache.SetRequirements(*pod, std::move(wanted), /*init_done=*/false);
    JoinWorkload(state, *pod);
    Requeue(state, *pod->workload);
  }
}

Allocations BookingOf(const SchedulerState& state, const PodInfo& pod) {
  return pod.requirements->own == nullptr
             ? pod.allocations
             : AlignBooking(state.sharers.at(pod.requirements->shared_claims).booking,
                            *pod.requirements);
}

}  // namespace amvgpu
