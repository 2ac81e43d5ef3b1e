#include "scheduler/apply/shared_claims.h"

#include "base/collections.h"
#include "scheduler/apply/membership.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/fit/fit.h"

namespace amvgpu {
namespace {

bool IsOnItsWayOrBound(const PodInfo& pod) {
  return pod.state == PodState::kBinding || pod.state == PodState::kBound;
}

const PodInfo* HolderAmong(const Sharers& sharers) {
  const PodInfo* const* const holder = FindIf(sharers.pods, [](const PodInfo* it) {
    return IsOnItsWayOrBound(*it) && !it->allocations.empty();
  });
  return holder == nullptr ? nullptr : *holder;
}

// A new pod does not follow onto a card that is faulty or cordoned.
std::shared_ptr<const PodRequirements> Beside(Cache& cache, const PodInfo* holder,
                                              std::shared_ptr<const PodRequirements> own,
                                              const std::string& node) {
  if (holder == nullptr ||
      (node.empty() ? !ReservationIsSound(*holder) : node != holder->node->name))
    return own;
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
    state.cache.Place(*pod, *pod->node, sharers.booking, pod->state);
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
  const PodInfo* const holder = HolderAmong(sharers);
  return Beside(state.cache, holder == &pod ? nullptr : holder, std::move(own), node);
}

std::string LeaveSharers(SchedulerState& state, const PodInfo& pod) {
  const auto entry = state.sharers.find(pod.requirements->shared_claims);
  if (entry == state.sharers.end()) return "";
  std::erase(entry->second.pods, &pod);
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
  for (const PodInfo* pod : sharers->pods) {
    if (pod->state >= PodState::kBinding) continue;
    const std::shared_ptr<const PodRequirements>& present = pod->requirements;
    auto wanted = Beside(state.cache, holder, present->own ? present->own : present, "");
    if (wanted == present) continue;
    if (pod->node != nullptr) DropReservation(state, *pod);
    state.cache.SetRequirements(*pod, std::move(wanted), /*init_done=*/false);
    JoinWorkload(state, *pod);
    Requeue(state, *pod->workload);
  }
}

const Allocations& BookingOf(const SchedulerState& state, const PodInfo& pod) {
  return pod.requirements->own == nullptr
             ? pod.allocations
             : state.sharers.at(pod.requirements->shared_claims).booking;
}

}  // namespace amvgpu
