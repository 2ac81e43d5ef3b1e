#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "api/settings.h"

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
  const Queue* queue = nullptr;
  std::string local_queue;
  Condition obstacle;  // if it has a reason, the workload cannot be admitted
  bool drained = false;
  bool left_to_kueue = false;  // a Kueue that is not ours keeps its quota and picks its victims
  std::optional<std::int64_t> priority;

  ObjectKey gang;  // no kind for a pod that starts alone
  std::int64_t size = 0;
  bool is_partial =
      false;  // `size` is the least that may start, and further pods follow one by one
  Time created = 0;
  bool is_preemptible = true;
  std::int64_t time_limit = 0;  // seconds of running; 0 means none
  bool awaits_owner = false;    // the obstacle is an owner that is waited for only a moment
  // It replaces a pod that was evicted for being idle, and so pre-empts nobody until then.
  Time yields_until = 0;

  // These two are about the pod that was assigned, and the workload does not keep them.
  Condition warning;  // for an event
  Elasticity elasticity;

  bool operator==(const QueueAssignment&) const = default;
};

enum class Idleness : std::uint8_t {
  kBusy,  // or nobody knows
  kIdle,
  kTimedOut,  // past its Project's idleTimeoutSeconds, and it has been warned
};

// What no sum in the cache depends on. Cache::Edit gives access to it.
struct WorkloadRecord {
  // Some of its pods have room, and are not leaving. Only Requeue changes it.
  bool started = false;
  // It has started, and lacks members. It then goes before all others. Only Requeue changes it.
  bool is_incomplete = false;
  bool min_run_is_over = false;  // as ExpireTimeouts last saw it
  Time last_joined = 0;          // by a pod
  int pods_admitted = 0;         // at its start; 0 if that was before we led
  int pods_started = 0;          // that have reached the phase Running
  Time waits_since = 0;
  Time starting_since = 0;
  Time backoff_until = 0;
  Time warned_of_idleness = 0;
};

// What is admitted and pre-empted as one: a pod or, under a queue, a job or a pod group. The cache
// hands these out as constant, and only it changes the fields below.
struct Workload : WorkloadRecord {
  std::vector<const PodInfo*> pods;
  const Queue* queue = nullptr;
  // To save memory, null stands for the default, and workloads may share one.
  std::shared_ptr<const QueueAssignment> assigned;
  std::int64_t priority = 0;
  EventTime created;
  EventTime admitted;
  bool may_preempt = true;
  Idleness idleness = Idleness::kBusy;

  const QueueAssignment& assignment() const {
    static const QueueAssignment plain;
    return assigned == nullptr ? plain : *assigned;
  }
  bool is_gang() const { return !assignment().gang.kind.empty(); }
  bool has_obstacle() const { return !assignment().obstacle.reason.empty(); }
  // Only the scheduler's cycle may place it, and not kube-scheduler's filter alone.
  bool needs_admission() const { return queue != nullptr || has_obstacle() || is_gang(); }
  bool is_governed() const {
    return queue != nullptr || has_obstacle() || assignment().left_to_kueue;
  }
};

// The recent evictions of one workload. A restart forgets them.
struct Backoff {
  int count = 0;
  EventTime last;
  Time until = 0;
  Time forgotten_at = 0;
  Time yields_until = 0;  // see QueueAssignment

  // For a gang that was suspended because it could not create all of its pods.
  int yields = 0;
  Time suspended_until = 0;
  ObjectKey yielded_to;  // if that gang is complete sooner, the suspension ends then
};

// Since when these pods have all existed.
Time NewestCreationIn(const std::vector<const PodInfo*>& pods);

// Such as "team/pod" or "Job team/train".
std::string NameOf(const Workload& workload);
// The same in a message to `reader`, whose team learns no names of other teams' workloads. A plan
// is read by someone who has all of its objects.
std::string NameShownTo(const Workload& reader, const Workload& workload, const Settings& settings);
// What stays the same when its pods are made anew.
ObjectKey IdentityOf(const Workload& workload);
// The same for a pod of this gang, which has no kind if the pod starts alone.
ObjectKey IdentityOf(const PodInfo& pod, const ObjectKey& gang);

// Whether all of its pods that have room are leaving.
bool IsLeaving(const Workload& workload, Time now);
// Whether its Project's minRunSeconds still protect it.
bool IsWithinMinRun(const Workload& workload, Time now);

// False if one of its pods must stay, or is overdue.
bool CanLeave(const Workload& workload, Time now);

}  // namespace amvgpu
