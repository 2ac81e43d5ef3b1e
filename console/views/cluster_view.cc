#include "console/views/cluster_view.h"

#include <set>

#include "api/metadata.h"
#include "api/names.h"
#include "api/quantity.h"
#include "api/registration.h"
#include "api/requests.h"
#include "api/reservation.h"
#include "api/versions.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/request.h"
#include "scheduler/cache/faults.h"

namespace amvgpu::console {
namespace {

void ReadTroubles(const json::value& status, PodView& pod) {
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json::value& entry : AsArray(At(status, {list}))) {
      const json::value& waiting = At(entry, {"state", "waiting"});
      const json::value& ended =
          At(entry, {waiting.is_null() ? "state" : "lastState", "terminated"});
      const std::int64_t exit_code = AsInteger(At(ended, {"exitCode"})).value_or(0);
      const json::value& state = exit_code != 0 ? ended : waiting;
      PodView::Trouble trouble{AsString(At(entry, {"name"})), AsString(At(state, {"reason"})),
                               AsString(At(state, {"message"}))};
      if (trouble.message.empty() && exit_code != 0)
        trouble.message = fmt::format("exit status {}", exit_code);
      if (!state.is_null() && trouble.reason != "ContainerCreating" &&
          trouble.reason != "PodInitializing")
        pod.troubles.push_back(std::move(trouble));
      const bool has_ended = !At(entry, {"state", "terminated"}).is_null();
      if (At(entry, {has_ended ? "state" : "lastState", "terminated", "reason"}) == "OOMKilled")
        pod.out_of_memory.push_back(AsString(At(entry, {"name"})));
    }
  }
}

void ReadComponent(const json::value& object, PodView& pod) {
  const json::value& labels = At(object, {"metadata", "labels"});
  const json::value& spec = At(object, {"spec"});
  const json::array& containers = AsArray(At(spec, {"containers"}));
  if (containers.empty()) return;
  const std::string image = AsString(At(containers[0], {"image"}));
  if (At(labels, {"app.kubernetes.io/name"}) == "amvgpu") {
    pod.is_critical = AsString(At(spec, {"priorityClassName"})).starts_with("system-");
    pod.scheduler_image = SchedulerImageOf(object);
    pod.component = AsString(At(labels, {"app.kubernetes.io/component"}));
    pod.image = image;
    pod.chart_release = AsString(At(labels, {"app.kubernetes.io/version"}));
    pod.arguments = AsStrings(At(containers[0], {"args"}));
    if (pod.component == "coordinator")
      pod.settings =
          std::make_shared<Settings>(DecodeSettings(ValueOf(pod.annotations, names::kSettings))
                                         .value_or(SettingsInArguments(pod.arguments)));
  } else if (pod.owner.owner.kind == "DaemonSet" && image.find("labeller") == std::string::npos) {
    for (const char* name : {"rocm/k8s-device-plugin", "amd-device-plugin", "k8s-gpu-dra-driver"}) {
      if (image.find(name) != std::string::npos) pod.rival = image;
    }
  }
}

}  // namespace

PodView ReadPodView(const json::value& object) {
  PodView pod{ReadClusterPod(object)};
  pod.message = AsString(At(object, {"status", "message"}));
  pod.owner_api_version = AsString(At(ControllerOf(object), {"apiVersion"}));
  pod.template_hash = AsString(At(object, {"metadata", "labels", "pod-template-hash"}));
  if (pod.unschedulable)
    pod.scheduler_says = AsString(At(FindCondition(object, "PodScheduled"), {"message"}));
  for (const json::value& gate : AsArray(At(object, {"spec", "schedulingGates"}))) {
    if (At(gate, {"name"}) != names::kGate) pod.other_gates.push_back(AsString(At(gate, {"name"})));
  }
  ReadTroubles(At(object, {"status"}), pod);
  ReadComponent(object, pod);
  if (pod.finished()) return pod;

  const Reservation booked =
      pod.node.empty()
          ? DecodeReservation(ValueOf(pod.annotations, names::kHold)).value_or(Reservation())
          : Reservation{pod.node, ValueOf(pod.annotations, names::kAllocated)};
  pod.card_node = booked.node;
  if (WantsDevices(pod))
    pod.allocations = DecodeAllocations(booked.allocated, pod).value_or(Allocations());
  return pod;
}

UsageByDevice UsageOf(const ClusterView& cluster, const PodView& pod) {
  static const std::vector<Device> unknown;
  const NodeView* const node = Find(cluster.nodes, pod.card_node);
  return PeakUsage(pod.allocations, node == nullptr ? unknown : node->offer.devices, pod.init_done);
}

bool SharedBookings::Counts(const PodView& pod) {
  const std::string claims = pod.allocations.empty() ? "" : SharedClaimsOf(pod);
  return claims.empty() || seen_.insert(claims).second;
}

NodeView ReadNodeView(const json::value& object) {
  NodeView node{ReadClusterNode(object), ReadTime(At(object, {"metadata", "creationTimestamp"}))};
  const auto info = [&](const char* key) {
    return AsString(At(object, {"status", "nodeInfo", key}));
  };
  node.system = fmt::format("{}, Linux {}, {}, kubelet {}", info("osImage"), info("kernelVersion"),
                            info("containerRuntimeVersion"), info("kubeletVersion"));
  const StatusOr<NodeDevices> offer = ReadNodeDevices(node);
  node.offer = offer.value_or(NodeDevices());
  node.validation_error = Message(offer.status());
  if (auto status = DecodeNodeStatus(ValueOf(node.annotations, names::kNodeStatus)); status.ok())
    node.status = *std::move(status);
  return node;
}

EventView ReadEventView(const json::value& object) {
  const auto of_subject = [&](const char* key) {
    return AsString(At(object, {"involvedObject", key}));
  };
  return {{of_subject("kind"), of_subject("namespace"), of_subject("name")},
          of_subject("uid"),
          AsString(At(object, {"reason"})),
          AsString(At(object, {"message"})),
          std::max({ReadTime(At(object, {"lastTimestamp"})), ReadTime(At(object, {"eventTime"})),
                    ReadTime(At(object, {"metadata", "creationTimestamp"}))}),
          At(object, {"type"}) == "Warning"};
}

std::vector<const PodView*> OwnPods(const ClusterView& cluster, std::string_view component) {
  std::set<std::string> namespaces;
  for (const auto& [name, node] : cluster.nodes) {
    if (node.status) namespaces.insert(node.status->own_namespace);
  }
  std::vector<const PodView*> pods;
  for (const auto& [name, pod] : cluster.pods) {
    // A label alone would let any tenant pose as one of ours.
    const bool is_ours = pod.is_critical || namespaces.contains(name.ns);
    if (is_ours && pod.component == component && !pod.finished() && !pod.deleting)
      pods.push_back(&pod);
  }
  return pods;
}

std::string FlagOf(const PodView& pod, std::string_view name) {
  const std::string start = fmt::format("--{}=", name);
  const std::string* const flag =
      FindIf(pod.arguments, [&](const std::string& it) { return it.starts_with(start); });
  return flag == nullptr ? "" : flag->substr(start.size());
}

Settings SettingsOf(const ClusterView& cluster) {
  const std::vector<const PodView*> coordinators = OwnPods(cluster, "coordinator");
  return coordinators.empty() ? Settings() : *coordinators.front()->settings;
}

bool IsStranded(const PodView& pod, const Settings& settings) {
  return pod.node.empty() && !pod.finished() && !pod.deleting && WantsDevices(pod) &&
         !settings.IsOwnScheduler(pod.scheduler) && !settings.Exempts(pod.name.ns) &&
         ValueOf(pod.labels, names::kWebhookLabel) != "ignore" &&
         (pod.scheduler == "default-scheduler" ||
          Contains(settings.accepted_scheduler_names, pod.scheduler));
}

bool HasStoppedGpuContainer(const PodView& pod) {
  return !pod.troubles.empty() && !WaitingContainersOf(pod).positions.empty();
}

std::string WhyNoClaims(const NodeStatus& status) {
  return status.no_claims.empty() ? "its plugin is of a release that has no DRA driver"
                                  : status.no_claims;
}

Status NoSuchNode(const std::string& name) {
  return Error(StatusCode::kNotFound, "there is no node {}; `kubectl get nodes` shows them",
               Quote(name));
}

}  // namespace amvgpu::console
