// What the functions of this folder change. Scheduler owns it, and shows it to nobody.
#pragma once

#include <map>
#include <set>
#include <string>

#include "scheduler/apply/counters.h"
#include "scheduler/cache/cache.h"
#include "scheduler/queue/delaying_queue.h"
#include "scheduler/queue/scheduling_queue.h"

namespace amvgpu {

// The pods that may need a write to the API server. What to write is worked out when it is taken.
struct WriteQueue {
  DelayingQueue urgent;                   // reservations, gates and evictions
  DelayingQueue routine;                  // conditions and read-backs
  std::map<std::string, bool> under_way;  // by UID: whether to look at the pod again afterwards
  std::set<std::string> grace_to_cut;
  std::set<std::string> grace_over;
  std::map<std::string, StringMap> to_annotate;  // by UID; an empty value removes its key
  std::map<std::string, Condition> to_warn;
  std::map<std::string, PodName> to_delete;  // by UID
};

struct RunTime {
  Time total = 0;
  Time counted_until = 0;
  Time created = 0;  // tells it from an earlier workload of the same name
};

struct RejectedPod {
  PodName name;
  Time delete_at = 0;
};

// The pods that name the same ResourceClaims. See shared_claims.h.
struct Sharers {
  std::vector<const PodInfo*> pods;
  Allocations booking;
  Time closed_until = 0;  // to further pods, because its pods are being evicted
};

// A pod's names::kMoveTo.
struct MoveRequest {
  std::string text;
  bool is_answered = false;
};

struct SchedulerState {
  explicit SchedulerState(Settings settings)
      : cache(std::move(settings)), queue(QueueOrderFor(cache.settings())) {}

  Cache cache;
  SchedulingQueue queue;
  WriteQueue writes;
  Counters counters;
  std::map<std::string, Sharers> sharers;  // by PodRequirements::shared_claims
  std::map<ObjectKey, RunTime> run_times;  // of the workloads that have a time limit
  std::optional<Time> retry_at;            // when a waiting workload earns a backfill reservation
  std::map<std::string, RejectedPod> rejected;  // by UID; they have failed, so the cache lacks them
  std::map<std::string, MoveRequest> move_requests;  // by UID
  std::set<std::string> marked_bursters;  // UIDs of the pods whose annotations speak of a burst
  // Until it leads, reservations follow the pods' annotations. From then on it is the reverse.
  bool leading = false;
};

}  // namespace amvgpu
