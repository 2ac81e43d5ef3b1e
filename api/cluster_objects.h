// Pods and nodes with the fields that scheduling needs, beyond the node plugin's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/owner.h"
#include "api/pod.h"
#include "api/resource_quota.h"
#include "api/resources.h"
#include "api/selectors.h"
#include "model/placement.h"

namespace amvgpu {

// Milliseconds since 1970.
using Time = std::int64_t;

// 0 if it is not an RFC 3339 time.
Time ReadTime(const json::value& text);
std::string FormatTime(Time time);

// A pod's names::kAdmitted condition.
struct Condition {
  std::string reason;
  std::string message;

  bool operator==(const Condition&) const = default;
};

struct ClusterPod : Pod {
  std::uint64_t version = 0;
  Time created = 0;
  Time started = 0;
  Time gone_by = 0;  // the end of its grace period, if it is being deleted
  std::int64_t priority = 0;
  bool may_preempt = true;
  bool belongs_to_node = false;  // static or a DaemonSet's, with no GPU: it is never evicted
  bool gated = false;            // by us
  bool gated_by_others = false;
  bool awaits_claims = false;  // one of those others is names::kClaimsGate
  bool unschedulable = false;  // kube-scheduler has tried it in vain
  // A controller would replace it with a pod that gets devices of its own.
  bool can_be_moved = false;
  bool stays_on_node = false;  // only kube-scheduler could tell whether another node would do
  bool is_resized = false;     // so its limits here are not those of its spec
  Resources requests;
  QuotaScope quota_scope;
  PackedLabels all_labels;
  // These two only while it has no node, or if it can be moved.
  std::vector<std::string> volume_claims;
  NodeRules rules;
  SoftConstraints soft_constraints;
  OwnerInfo owner;
  Condition condition;
};

// Whether it is one of our DaemonSet's.
bool IsPluginPod(const ClusterPod& pod, const std::string& own_namespace);

enum class NodeState { kReady, kUnschedulable, kNotReady, kUnknown };

const char* NameOf(NodeState state);

struct ClusterNode : Node {
  Labels labels;
  std::vector<Taint> taints;
  NodeState state = NodeState::kReady;  // also if it states no condition
  ResourceList resources;
  bool has_soft_taint = false;
  bool refuses_init_sizes = false;  // its kubelet is older than 1.31
};

// With the size that is booked for it now.
ClusterPod ReadClusterPod(const json::value& object);
ClusterNode ReadClusterNode(const json::value& object);

}  // namespace amvgpu
