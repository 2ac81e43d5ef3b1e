// What must be written to pods so that they agree with the decisions. Each write is worked out from
// the present state when it is taken, so a failed or overtaken one needs no undoing.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "scheduler/apply/state.h"

namespace amvgpu {

// The API server abandons a Binding after this time, and we read the pod back after twice as long.
inline constexpr Time kBindTimeout = 5000;

struct WriteReservation {
  std::string annotation;  // empty to remove it
  bool lift_gate;
  bool wake;                    // kube-scheduler has the pod, and must try it again
  std::vector<Flavor> flavors;  // whose node labels and tolerations it gets with the gate's lifting
};

struct WriteCondition {
  Explanation explanation;
  bool gated;
  std::string nominated_node;  // makes kube-scheduler keep its CPU and memory
};

struct Evict {
  std::string message;
  std::optional<ObjectKey> owner;     // to suspend, in place of evicting the pod
  bool overrides_budget = false;      // if a disruption budget refuses, it is deleted
  bool is_final = false;              // its owner is not to be resumed
  bool is_of_job = false;             // which would count the eviction as a failure
  std::int64_t executed_seconds = 0;  // of its owner's time limit
  bool is_for_fault = false;
  bool is_move = false;
  bool is_for_burst = false;
};

// Of a bound pod. An empty value removes its key.
struct Annotate {
  StringMap annotations;
};

// Of a pod that is being deleted.
struct CutGracePeriod {
  int seconds;
};

// Tells its node's plugin to end a pod that has outlived its grace period.
struct EndGracePeriod {};

// An event.
struct Warn {
  Condition what;
  std::optional<ObjectKey> owner;  // which gets it too
  std::string owner_uid;
};

struct ReadBack {};

// Of a pod that kubelet has rejected.
struct DeleteRejected {};

struct Write {
  std::string uid;
  PodName pod;
  Time taken_at;
  std::variant<WriteReservation, WriteCondition, Evict, CutGracePeriod, EndGracePeriod, Warn,
               ReadBack, DeleteRejected, Annotate>
      what;
};

// The pod, if the API server sent it. kNotFound means that the pod is gone, and
// kFailedPrecondition that a disruption budget has refused its eviction.
using WriteResult = StatusOr<std::optional<ClusterPod>>;

std::optional<Write> TakeWrite(SchedulerState& state);
void FinishWrite(SchedulerState& state, const Write& write, const WriteResult& result);

}  // namespace amvgpu
