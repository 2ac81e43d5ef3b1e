// Pods and workloads as the coordinator remembers them. There may be many, so they are small.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/hold.h"
#include "policy/ask.h"

namespace amvgpu {

struct Host;
struct Workload;

enum class Stage : std::uint8_t {
  kWaiting,
  kHeld,     // room is kept for it, but its victims may still be there
  kCleared,  // the room is really free; kube-scheduler may have the pod
  kBinding,  // a Binding has been sent, and may have landed
  kBound,
};

// Why a pod waits.
struct Explanation {
  Condition condition;
  std::string numbers;  // what it asks and what is free, if cards are the trouble
};

// What only a pod without a node has.
struct Application {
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
  bool needs_waking = false;  // kube-scheduler may have put it to sleep

  std::shared_ptr<const Explanation> explanation;
  Time reported_at = 0;
};

struct Eviction {
  std::string message;
  bool ordered = false;  // only once the pre-emptor's hold is written
  bool done = false;
};

// What a booking takes of a ResourceQuota.
struct QuotaUse {
  MiB memory;
  Percent cores;
};

struct Tenant {
  struct CardLoad {
    size_t card;  // a position in its host's cards
    Load load;
  };

  std::string uid;
  PodName name;
  std::shared_ptr<const Ask> ask;
  Workload* workload = nullptr;
  std::uint64_t version = 0;

  // Its claim. Only Book changes these.
  Host* host = nullptr;
  std::string allocated;
  std::vector<CardLoad> loads;
  QuotaUse use;
  Stage stage = Stage::kWaiting;

  bool init_done = false;
  bool belongs_to_node = false;
  bool watched = false;        // false while only kube-scheduler has told us of it
  bool shows_waiting = false;  // its condition says so
  bool being_written = false;
  bool needs_another_look = false;  // when that write has ended
  bool deleting = false;
  Time leaves_by = 0;  // if it is deleted, or chosen as a victim

  std::unique_ptr<Application> application;
  std::unique_ptr<Eviction> eviction;
};

// Breaks ties between equal times by the order of events.
struct Moment {
  Time time = 0;
  std::uint64_t sequence = 0;

  auto operator<=>(const Moment&) const = default;
};

// What is admitted and pre-empted as one.
struct Workload {
  std::vector<Tenant*> pods;
  std::int64_t priority = 0;
  Moment created;
  Moment admitted;
  bool may_preempt = true;
  bool lifted = false;  // see Trial
  Time rests_until = 0;
};

}  // namespace amvgpu
