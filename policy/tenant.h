// Pods as the coordinator remembers them. There may be many, so they are small.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/reservation.h"
#include "policy/ask.h"
#include "policy/quota/account.h"
#include "policy/workload.h"

namespace amvgpu {

struct NodeInfo;

enum class PodState : std::uint8_t {
  kWaiting,
  kNominated,  // room is kept for it, but its victims may still be there
  kAssumed,    // the room is really free; kube-scheduler may have the pod
  kBinding,    // a Binding has been sent, and may have landed
  kBound,
};

// Why a pod waits.
struct Explanation {
  Condition condition;
  std::string numbers;  // what it asks and what is free, if cards are the trouble
};

// What only a pod without a node has.
struct SchedulingInfo {
  // As the API server has it.
  bool gated = false;
  bool gated_by_others = false;
  bool rejected = false;  // by kube-scheduler
  std::string written_hold;
  Condition written_condition;

  // By Host::index: the nodes that kube-scheduler last found fit apart from GPUs.
  std::vector<bool> offered;
  std::vector<std::string> spared;   // see Hold
  std::vector<std::string> victims;  // UIDs
  bool record_hold = false;          // false for the moment between filter and bind
  bool passed_filter = false;
  Time since = 0;             // in its stage
  Time rests_until = 0;       // after the API server has refused a write
  bool needs_waking = false;  // kube-scheduler may have put it to sleep

  std::shared_ptr<const Explanation> explanation;
  Time reported_at = 0;
};

struct Eviction {
  std::string message;
  bool through_owner = false;  // by suspending that
  bool ordered = false;        // only once the pre-emptor's hold is written
  bool done = false;
};

// What a booking takes of a ResourceQuota.
struct QuotaUse {
  MiB memory;
  Percent cores;
};

// Under which of Kueue's objects a pod was admitted.
struct FlavorAssignment {
  std::string queue;
  std::vector<std::string> flavors;
};

struct PodInfo {
  struct CardLoad {
    size_t card;  // a position in its host's cards
    DeviceUsage load;
  };

  std::string uid;
  PodName name;
  std::shared_ptr<const PodRequirements> requirements;
  Workload* workload = nullptr;
  const OwnerInfo* origin = nullptr;
  std::uint64_t version = 0;
  EventTime created;
  Time started = 0;
  Time trusted_until = 0;  // while it is not watched: when to read it back again
  std::int32_t priority = 0;
  bool may_preempt = true;

  // Its claim. Only Book changes these.
  NodeInfo* host = nullptr;
  std::string allocated;
  std::vector<CardLoad> loads;
  QuotaUse use;
  std::vector<Charge> charges;
  Time leaves_by = 0;  // if it is deleted, or chosen as a victim
  PodState stage = PodState::kWaiting;

  bool init_done = false;
  bool belongs_to_node = false;
  bool watched = false;        // false while only kube-scheduler has told us of it
  bool shows_waiting = false;  // its condition says so
  bool being_written = false;
  bool needs_another_look = false;  // when that write has ended
  bool running = false;
  bool deleting = false;
  bool stuck = false;     // it should have been gone long ago, as on a lost node
  bool hurried = false;   // its grace period is to be cut
  Time vacant_until = 0;  // if set, the pod has ended and its claim is kept for its replacement

  std::unique_ptr<SchedulingInfo> scheduling;
  std::unique_ptr<Eviction> eviction;
  std::unique_ptr<FlavorAssignment> seat;
};

// It has room, and counts on keeping it.
inline bool IsActive(const PodInfo& tenant) {
  return tenant.host != nullptr && tenant.leaves_by == 0 && tenant.vacant_until == 0;
}

// Whether one could stand in for the other.
inline bool AreTwins(const PodInfo& a, const PodInfo& b) {
  return a.requirements->requests == b.requirements->requests &&
         a.requirements->gpus.containers == b.requirements->gpus.containers;
}

}  // namespace amvgpu
