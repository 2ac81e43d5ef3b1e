// Pods as the scheduler remembers them. There may be many, so they are small.
#pragma once

#include <cstdint>
#include <experimental/propagate_const>
#include <memory>
#include <string>
#include <vector>

#include "api/move.h"
#include "api/resize.h"
#include "model/allocation.h"
#include "scheduler/cache/faults.h"
#include "scheduler/cache/pod_state.h"
#include "scheduler/cache/requirements.h"
#include "scheduler/cache/workload.h"
#include "scheduler/quota/account.h"

namespace amvgpu {

struct NodeInfo;

// Owns an optional part, which is as constant as its owner.
template <typename Part>
using Owned = std::experimental::propagate_const<std::unique_ptr<Part>>;

// Why a pod waits.
struct Explanation {
  Condition condition;
  std::string numbers;      // what it asks and what is free, if devices are the trouble
  bool is_ensured = false;  // it is within its Project's quota, and lacks only room
};

// Keeps the replacement of a moved pod to the place that is reserved for it.
struct Pin {
  MoveTarget target;
  std::shared_ptr<const PodRequirements> own;  // without the pin
};

// What only a pod without a node has.
struct SchedulingInfo {
  // As the API server has it.
  bool gated = false;
  bool gated_by_others = false;
  bool rejected = false;  // by kube-scheduler
  std::string written_reservation;
  Condition written_condition;

  // By NodeInfo::index: the nodes that kube-scheduler last found fit apart from GPUs.
  std::vector<bool> offered;
  std::vector<std::string> spared;   // see Reservation
  Time yields_until = 0;             // as an earlier leader has written it; see Reservation
  std::vector<std::string> victims;  // UIDs
  std::vector<std::string> volume_claims;
  std::shared_ptr<const Pin> pin;
  int lapses = 0;         // of reservations that kube-scheduler did not use
  Time spared_until = 0;  // from then on, a node that kube-scheduler offers is spared no more
  bool was_warned = false;
  bool writes_reservation = false;  // false for the moment between filter and bind
  bool passed_filter = false;
  bool needs_waking = false;  // kube-scheduler may have put it to sleep
  Time since = 0;             // in its state
  Time backoff_until = 0;     // after the API server has refused a write

  std::shared_ptr<const Explanation> explanation;
  Time reported_at = 0;
};

struct Eviction {
  enum class Phase : std::uint8_t {
    kChosen,   // it waits until the pre-emptor's reservation is written
    kOrdered,  // it may be carried out
    kSent,
  };

  std::string message;
  bool through_owner = false;  // by suspending that
  bool breaks_budget = false;  // no other victim would do, so a disruption budget is overridden
  bool is_final = false;       // its time is up, so its owner is not resumed
  bool is_for_fault = false;   // it, or a pod of its gang, is stuck
  Phase phase = Phase::kChosen;
  bool is_move = false;       // room is reserved for its replacement
  bool is_for_burst = false;  // it holds unbooked memory that is needed
};

// Of a bound pod that asks for a resize, or has had one.
struct ResizeInfo {
  ClusterPod object;  // as last seen, with the size that the cache counts
  std::optional<ResizeStatus> written;
  std::optional<ResizeStatus> unwritten;  // decided, and not seen on the pod yet
  std::string abandoned;                  // a request whose answer the API server has refused
};

// Under which of Kueue's objects a pod was admitted.
struct FlavorAssignment {
  std::string queue;
  std::vector<std::string> flavors;
};

enum class Deletion : std::uint8_t {
  kNone,
  kTerminating,
  kOverdue,  // it should have been gone long ago, as on a lost node
};

// What no sum in the cache depends on. Cache::Edit gives access to it.
struct PodRecord {
  std::uint64_t version = 0;
  const OwnerInfo* owner = nullptr;
  const PackedLabels* labels = nullptr;
  Time trusted_until = 0;           // while no watch has shown it: when to read it back again
  Time reserved_until = 0;          // in PodState::kEnded
  Time resists_eviction_until = 0;  // the API server has refused one
  Deletion deletion = Deletion::kNone;
  bool watched = false;        // false while only kube-scheduler has told us of it
  bool shows_waiting = false;  // its condition says so
  bool running = false;
  bool grace_is_over = false;  // its node has been told to end it
  bool is_replaceable = false;
  bool serves = false;        // it is our plugin, and is ready
  bool can_be_moved = false;  // see ClusterPod for both
  bool stays_on_node = false;
  bool burst_is_overdue = false;     // as its node says
  std::int32_t burst_limit = -1;     // the MiB of its annotation, if it has one
  Time idle_since = 0;               // as its node says; 0 while it computes, or nobody knows
  Time told_of_fault = -1;           // the Fault::since of the last warning that it is stuck
  Owned<WaitingContainers> waiting;  // null if there are none
  Owned<SchedulingInfo> scheduling;  // null from PodState::kBound on
  Owned<Eviction> eviction;
  Owned<ResizeInfo> resize;
  Owned<std::vector<std::string>> volume_claims;  // of a bound pod that can be moved
};

// The cache hands these out as constant, and only it changes the fields below.
struct PodInfo : PodRecord {
  PodState state = PodState::kPending;
  bool init_done = false;
  bool is_lost = false;  // past its grace period on a node that is down, so no quota counts it
  bool may_preempt = true;
  bool belongs_to_node = false;
  bool is_plugin = false;  // ours
  std::int32_t priority = 0;
  std::uint32_t place_in_namespace = 0;
  std::int32_t place_in_review = -1;  // in Cache::pods_to_review, if it is there
  std::string uid;
  PodName name;
  EventTime created;
  Time started = 0;
  std::shared_ptr<const PodRequirements> requirements;
  const Workload* workload = nullptr;

  const NodeInfo* node = nullptr;
  Allocations allocations;
  std::unique_ptr<const FlavorAssignment> flavors;
  Elasticity elasticity;
  Time leaves_by = 0;  // if it is deleted, or chosen as a victim

  // Both follow from the above.
  Footprint footprint;
  std::vector<Charge> charges;

  bool is_deleted() const { return deletion != Deletion::kNone; }
};

// It has room, and counts on keeping it.
inline bool IsActive(const PodInfo& pod) {
  return pod.node != nullptr && pod.leaves_by == 0 && pod.state != PodState::kEnded;
}

// Whether it waits for us, and not for another gate or for kube-scheduler's first look.
inline bool AwaitsDecision(const PodInfo& pod) {
  if (pod.state != PodState::kPending) return false;
  const SchedulingInfo& scheduling = *pod.scheduling;
  return !scheduling.gated_by_others && scheduling.backoff_until == 0 &&
         (scheduling.gated || !scheduling.offered.empty());
}

// Whether one could stand in for the other.
inline bool AreInterchangeable(const PodRequirements& a, const PodRequirements& b) {
  return a.requests == b.requests && a.gpus.containers == b.gpus.containers;
}

inline bool AreInterchangeable(const PodInfo& a, const PodInfo& b) {
  return AreInterchangeable(*a.requirements, *b.requirements);
}

// How long after it should have gone we stop counting on a pod's leaving.
inline constexpr Time kLeavesWithin = 60'000;

inline bool IsLeaving(const PodInfo& pod, Time now) {
  return pod.leaves_by != 0 && now < pod.leaves_by + kLeavesWithin;
}

}  // namespace amvgpu
