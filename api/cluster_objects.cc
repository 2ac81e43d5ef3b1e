#include "api/cluster_objects.h"

#include <absl/time/time.h>

#include "api/metadata.h"
#include "api/names.h"
#include "api/requests.h"
#include "api/resize.h"
#include "api/versions.h"
#include "api/volumes.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

NodeState ReadState(const json::value& node) {
  const json::value& ready = At(FindCondition(node, "Ready"), {"status"});
  if (ready == "Unknown") return NodeState::kUnknown;
  if (ready == "False" || ready == false) return NodeState::kNotReady;
  return IsTrue(At(node, {"spec", "unschedulable"})) ? NodeState::kUnschedulable
                                                     : NodeState::kReady;
}

// Whether its place depends on other pods, or on resources that we do not count.
bool HasRulesOfKubeScheduler(const json::value& spec, const ClusterPod& pod) {
  constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
  const auto has_host_port = [](const json::value& container) {
    return std::ranges::any_of(AsArray(At(container, {"ports"})), [](const json::value& port) {
      return !At(port, {"hostPort"}).is_null();
    });
  };
  const auto is_binding = [](const json::value& it) {
    return At(it, {"whenUnsatisfiable"}) == "DoNotSchedule";
  };
  const auto is_uncounted = [](const auto& it) {
    return !Contains(ResourceList::kNames, it.first);
  };
  return !At(spec, {"affinity", "podAffinity", kRequired}).is_null() ||
         !At(spec, {"affinity", "podAntiAffinity", kRequired}).is_null() ||
         std::ranges::any_of(AsArray(At(spec, {"topologySpreadConstraints"})), is_binding) ||
         std::ranges::any_of(AsArray(At(spec, {"containers"})), has_host_port) ||
         std::ranges::any_of(pod.requests, is_uncounted) || FindForeignClaim(pod) != nullptr;
}

}  // namespace

Time ReadTime(const json::value& text) {
  absl::Time time;
  return text.is_string() && absl::ParseTime(absl::RFC3339_full, AsString(text), &time, nullptr)
             ? absl::ToUnixMillis(time)
             : 0;
}

std::string FormatTime(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(time), absl::UTCTimeZone());
}

const char* NameOf(NodeState state) {
  constexpr std::array kNames = {"Ready", "Unschedulable", "NotReady", "Unknown"};
  return kNames.at(static_cast<size_t>(state));
}

ClusterPod ReadClusterPod(const json::value& object) {
  const json::value& metadata = At(object, {"metadata"});
  const json::value& spec = At(object, {"spec"});
  ClusterPod pod{ReadPod(object)};
  pod.is_resized = ApplyBookedSize(pod);
  pod.version = ParseNumber<std::uint64_t>(AsString(At(metadata, {"resourceVersion"}))).value_or(0);
  pod.created = ReadTime(At(metadata, {"creationTimestamp"}));
  pod.started = ReadTime(At(FindCondition(object, "PodScheduled"), {"lastTransitionTime"}));
  pod.gone_by = ReadTime(At(metadata, {"deletionTimestamp"}));
  pod.unschedulable = At(FindCondition(object, "PodScheduled"), {"reason"}) == "Unschedulable";
  pod.priority = AsInteger(At(spec, {"priority"})).value_or(0);
  pod.may_preempt = At(spec, {"preemptionPolicy"}) != "Never";
  pod.belongs_to_node =
      (pod.is_mirror || At(ControllerOf(object), {"kind"}) == "DaemonSet") && !WantsDevices(pod);
  for (const json::value& gate : AsArray(At(spec, {"schedulingGates"}))) {
    (At(gate, {"name"}) == names::kGate ? pod.gated : pod.gated_by_others) = true;
    pod.awaits_claims |= At(gate, {"name"}) == names::kClaimsGate;
  }
  pod.owner = ReadOwnerInfo(object);
  pod.soft_constraints = ReadSoftConstraints(spec);
  pod.requests = ReadPodRequests(object);
  if (std::ranges::any_of(pod.containers, [](const Container& it) { return !it.limits.empty(); }))
    pod.quota_scope = ReadQuotaScope(spec);
  pod.all_labels = PackedLabels(At(metadata, {"labels"}));
  pod.can_be_moved = pod.has_controller && !pod.is_mirror && WantsDevices(pod) &&
                     At(ControllerOf(object), {"kind"}) != "DaemonSet" && !HasOwnClaims(pod);
  pod.stays_on_node = pod.can_be_moved && HasRulesOfKubeScheduler(spec, pod);
  if (pod.node.empty() || pod.can_be_moved) {
    pod.rules = ReadNodeRules(spec);
    pod.volume_claims = ReadVolumeClaims(object);
  }
  const json::value& condition = FindCondition(object, names::kAdmitted);
  pod.condition = {AsString(At(condition, {"reason"})), AsString(At(condition, {"message"}))};
  return pod;
}

bool IsPluginPod(const ClusterPod& pod, const std::string& own_namespace) {
  static const Selector labels = {{"app.kubernetes.io/name", "In", {"amvgpu"}},
                                  {"app.kubernetes.io/component", "In", {"plugin"}}};
  return pod.name.ns == own_namespace && pod.all_labels.Match(labels);
}

ClusterNode ReadClusterNode(const json::value& object) {
  const json::value& taints = At(object, {"spec", "taints"});
  ClusterNode node{ReadNode(object), ReadLabels(At(object, {"metadata", "labels"})),
                   ReadTaints(taints), ReadState(object),
                   ResourceListOfNode(ReadResources(At(object, {"status", "allocatable"})))};
  node.has_soft_taint = node.taints.size() != AsArray(taints).size();
  const auto kubelet =
      ParseKubeVersion(AsString(At(object, {"status", "nodeInfo", "kubeletVersion"})));
  node.refuses_init_sizes = kubelet && kubelet->minor < 31;
  return node;
}

}  // namespace amvgpu
