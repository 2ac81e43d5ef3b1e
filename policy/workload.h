#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "api/owner.h"

namespace amvgpu {

struct Queue;
struct PodInfo;

// The kind of a gang that has no owner.
inline constexpr const char* kPodGroup = "pod group";

// Breaks ties between equal times by the order of events.
struct EventTime {
  Time time = 0;
  std::uint64_t sequence = 0;

  auto operator<=>(const EventTime&) const = default;
};

// What the catalog says about a workload.
struct QueueAssignment {
  Queue* queue = nullptr;
  std::string local_queue;
  Condition obstacle;  // if it has a reason, the workload cannot be admitted
  bool drained = false;
  bool left_to_kueue = false;  // a Kueue that is not ours keeps its quota and picks its victims
  std::optional<std::int64_t> priority;

  ObjectKey gang;  // no kind for a pod that starts alone
  std::int64_t size = 0;
  Time created = 0;

  bool operator==(const QueueAssignment&) const = default;
};

// What is admitted and pre-empted as one: a pod or, under a queue, a job or a pod group.
struct Workload {
  std::vector<PodInfo*> pods;
  Queue* queue = nullptr;
  std::unique_ptr<QueueAssignment> standing;  // null stands for the default, to save memory

  std::int64_t priority = 0;
  EventTime created;
  EventTime admitted;
  bool may_preempt = true;
  bool started = false;   // some of its pods have room, and are not leaving
  bool lifted = false;    // see Trial
  int pods_admitted = 0;  // at its start; 0 if that was before we led
  int pods_started = 0;   // that have reached the phase Running
  Time waits_since = 0;
  Time starting_since = 0;
  Time rests_until = 0;

  const QueueAssignment& stands() const {
    static const QueueAssignment plain;
    return standing == nullptr ? plain : *standing;
  }
  bool needs_admission() const { return queue != nullptr || !stands().obstacle.reason.empty(); }
  bool is_governed() const { return needs_admission() || stands().left_to_kueue; }
};

}  // namespace amvgpu
