// What must be written to pods so that they agree with the decisions. Each write is worked out from
// the present state when it is taken, so a failed or overtaken one needs no undoing.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "policy/cluster.h"

namespace amvgpu {

struct WriteReservation {
  std::string hold;  // empty to remove it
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
  std::optional<ObjectKey> owner;  // to suspend, in place of evicting the pod
};

// Cuts the grace period of a pod that is being deleted.
struct CutGracePeriod {
  int seconds;
};

struct ReadBack {};

struct Write {
  std::string uid;
  PodName pod;
  Time taken_at;
  std::variant<WriteReservation, WriteCondition, Evict, CutGracePeriod, ReadBack> what;
};

// No pod has two writes under way. Each must be finished.
std::optional<Write> TakeWrite(Cluster& cluster);
std::optional<Time> NextWriteTime(const Cluster& cluster);

// `result` holds the pod, if the API server sent it. kNotFound means that the pod is gone.
void FinishWrite(Cluster& cluster, const Write& write,
                 const StatusOr<std::optional<ClusterPod>>& result);

}  // namespace amvgpu
