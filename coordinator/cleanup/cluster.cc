#include "coordinator/cleanup/cluster.h"

#include <set>
#include <thread>

#include "api/cluster_objects.h"
#include "api/names.h"
#include "api/node_status.h"
#include "api/scale_down.h"
#include "base/collections.h"
#include "base/log.h"
#include "base/text.h"
#include "coordinator/reconcilers/suspension.h"
#include "kube/client.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

Status Retry(Duration patience, const std::function<Status()>& attempt) {
  const Deadline deadline = After(patience);
  Status status = attempt();
  for (; !status.ok() && Clock::now() < deadline; status = attempt())
    std::this_thread::sleep_for(Duration(500));
  return status;
}

// One object's failure spares the others. An object that is gone needs nothing, and another
// project's kind that cannot be listed must not fail the removal.
Status ForEach(kube::Client& client, const std::string& kind, const std::string& path,
               const std::function<Status(const json::value&)>& act) {
  Status outcome;
  const auto visit = [&](const json::value& object) {
    if (const Status status = act(object); status.code() != StatusCode::kNotFound)
      outcome.Update(status);
  };
  const Status listed = client.List(path, visit, kube::kWhileItProgresses).status();
  if (!kube::IsCustomKind(kind)) outcome.Update(listed);
  if (!listed.ok() && !kube::IsNotInstalled(kind, listed))
    log::Warning(
        "cannot list {} objects, so some may keep amvgpu's annotations or stay suspended: {}", kind,
        Message(listed));
  return outcome;
}

std::string PodsOf(const CleanupOptions& options, const char* components) {
  return kube::CollectionPath("Pod", options.own_namespace) + "?labelSelector=" +
         kube::Escape(
             fmt::format("app.kubernetes.io/instance={},app.kubernetes.io/component in ({})",
                         options.release, components));
}

json::object Removing(const StringMap& present, const std::vector<std::string>& keys) {
  json::object removals;
  for (const std::string& key : keys) {
    if (present.contains(key)) removals[key] = nullptr;
  }
  return removals;
}

Status CleanPod(kube::Client& client, const json::value& object) {
  const ClusterPod pod = ReadClusterPod(object);
  const json::object annotations =
      Removing(pod.annotations,
               {names::kHold, names::kWokenAt, names::kEnforcedBy, names::kGraceOver,
                names::kIdleSince, names::kMoveTo, names::kBurstLimit, names::kBurstOverdue});
  const auto deleting = [](const char* list, const char* key,
                           const std::vector<std::string>& values) {
    json::array deletions;
    for (const std::string& value : values)
      deletions.push_back(json::object{{"$patch", "delete"}, {key, value}});
    return json::object{{list, std::move(deletions)}};
  };
  std::vector<std::string> gates;
  for (const json::value& gate : AsArray(At(object, {"spec", "schedulingGates"}))) {
    std::string name = AsString(At(gate, {"name"}));
    if (name == names::kGate || name == names::kClaimsGate) gates.push_back(std::move(name));
  }
  json::object patch = {{"metadata", json::object{{"uid", pod.uid}, {"annotations", annotations}}}};
  if (!gates.empty()) patch["spec"] = deleting("schedulingGates", "name", gates);
  if (!gates.empty() || !annotations.empty())
    RETURN_IF_ERROR(client.StrategicPatch(kube::PodPath(pod.name), patch, kube::Soon()).status());
  if (pod.condition.reason.empty()) return OkStatus();
  return client
      .StrategicPatch(kube::PodPath(pod.name) + "/status",
                      json::object{{"status", deleting("conditions", "type", {names::kAdmitted})}},
                      kube::Soon())
      .status();
}

Status ResumeOwners(kube::Client& client) {
  Status outcome;
  for (const OwnerKind& kind : kOwnerKinds) {
    if (!kind.can_be_suspended()) continue;
    outcome.Update(
        ForEach(client, kind.kind, kube::CollectionPath(kind.kind), [&](const json::value& object) {
          const ObjectKey key{kind.kind, AsString(At(object, {"metadata", "namespace"})),
                              AsString(At(object, {"metadata", "name"}))};
          return ReadOwner(kind.kind, object).suspended_by_us ? Resume(client, key) : OkStatus();
        }));
  }
  return outcome;
}

// What an operator has declared on the node stays.
Status CleanNodeObject(kube::Client& client, const CleanupOptions& options,
                       const json::value& object, json::value node_pod) {
  const ClusterNode node = ReadClusterNode(object);
  const std::string* const status = Find(node.annotations, names::kNodeStatus);
  if (status == nullptr) return OkStatus();
  std::vector<std::string> annotations = {names::kNodeStatus, names::kOwnLabels,
                                          names::kClearFault};
  std::vector<std::string> labels;
  // Another plugin, and its labeller, write the same keys.
  if (!DecodeNodeStatus(*status).value_or(NodeStatus()).has_rival()) {
    annotations.emplace_back(names::kRegistration);
    labels = SplitList(ValueOf(node.annotations, names::kOwnLabels));
    std::erase_if(labels, [](const std::string& key) {
      return key.find("amd.com/gpu.") == std::string::npos;
    });
  }
  json::object removals = ScaleDownChanges(object, /*protects=*/false);
  for (const auto& [key, nothing] : Removing(node.annotations, annotations))
    removals[key] = nothing;
  const json::object metadata = {{"labels", Removing(node.labels, labels)},
                                 {"annotations", std::move(removals)}};
  RETURN_IF_ERROR(
      client
          .MergePatch(kube::NodePath(node.name), json::object{{"metadata", metadata}}, kube::Soon())
          .status());

  if (!node_pod.is_object() || node.state > NodeState::kUnschedulable) return OkStatus();
  node_pod.at("spec").as_object()["nodeName"] = node.name;
  const Status made =
      client.Create(kube::CollectionPath("Pod", options.own_namespace), node_pod, kube::Soon());
  if (!made.ok())
    log::Warning("cannot start the pod that removes amvgpu's files from node {}: {}", node.name,
                 Message(made));
  return OkStatus();
}

// Another driver of the same name may serve other nodes. kubelet too deletes a driver's slices some
// time after it has gone, so a failure here does not fail the removal.
void DeleteResourceSlices(kube::Client& client, const std::set<std::string>& nodes) {
  const std::string path = kube::CollectionPath("ResourceSlice") + "?fieldSelector=" +
                           kube::Escape(fmt::format("spec.driver={}", names::kDriver));
  const auto remove = [&](const json::value& slice) {
    if (!nodes.contains(AsString(At(slice, {"spec", "nodeName"})))) return;
    const std::string name = AsString(At(slice, {"metadata", "name"}));
    const Status status =
        client.Delete(kube::ObjectPath({"ResourceSlice", "", name}), json::object(), kube::Soon());
    if (!status.ok() && status.code() != StatusCode::kNotFound)
      log::Warning("cannot delete ResourceSlice {}: {}", name, Message(status));
  };
  const Status listed = client.List(path, remove, kube::kWhileItProgresses).status();
  if (!listed.ok() && listed.code() != StatusCode::kNotFound)
    log::Warning("cannot list ResourceSlices: {}", Message(listed));
}

// Another release keeps what it serves.
Status CleanObjects(kube::Client& client, const CleanupOptions& options,
                    const json::value& node_pod) {
  bool has_coordinator = false;
  std::vector<std::string> served;
  const std::string ours = kube::CollectionPath("Pod") +
                           "?labelSelector=" + kube::Escape("app.kubernetes.io/name=amvgpu");
  RETURN_IF_ERROR(ForEach(client, "Pod", ours, [&](const json::value& object) {
    const Pod pod = ReadPod(object);
    const json::value& component =
        At(object, {"metadata", "labels", "app.kubernetes.io/component"});
    if (!pod.deleting && component == "plugin") served.push_back(pod.node);
    has_coordinator = has_coordinator || (!pod.deleting && component == "coordinator");
    return OkStatus();
  }));

  std::set<std::string> vacated;
  Status outcome =
      ForEach(client, "Node", kube::CollectionPath("Node"), [&](const json::value& object) {
        const ClusterNode node = ReadClusterNode(object);
        if (Contains(served, node.name)) return OkStatus();
        const StatusOr<NodeStatus> status =
            DecodeNodeStatus(ValueOf(node.annotations, names::kNodeStatus));
        if (status.ok() && !status->has_rival()) vacated.insert(node.name);
        return CleanNodeObject(client, options, object, node_pod);
      });
  if (!vacated.empty()) DeleteResourceSlices(client, vacated);
  if (has_coordinator) return outcome;
  outcome.Update(ForEach(client, "Pod", kube::CollectionPath("Pod"), [&](const json::value& pod) {
    return Contains(served, AsString(At(pod, {"spec", "nodeName"}))) ? OkStatus()
                                                                     : CleanPod(client, pod);
  }));
  outcome.Update(ResumeOwners(client));
  return outcome;
}

// Files that are left on a node cost nothing but space, so they do not fail the removal.
void AwaitNodePods(kube::Client& client, const CleanupOptions& options) {
  const std::string path = PodsOf(options, "cleanup-node");
  const auto have_ended = [&] {
    return ForEach(client, "Pod", path, [](const json::value& object) {
      return ReadPod(object).finished() ? OkStatus() : Unavailable("not yet");
    });
  };
  Retry(seconds(90), have_ended).IgnoreError();
  ForEach(client, "Pod", path, [&](const json::value& object) {
    const Pod pod = ReadPod(object);
    if (pod.phase != "Succeeded")
      log::Warning(
          "the clean-up pod on node {} did not succeed, so files may remain in its dp.stateDir",
          pod.node);
    return client.Delete(kube::PodPath(pod.name), json::object(), kube::Soon());
  }).IgnoreError();
}

}  // namespace

Status CleanCluster(const CleanupOptions& options) {
  const json::value node_pod = ParseJson(options.node_pod).value_or(json::value());
  if (!options.node_pod.empty() && !At(node_pod, {"spec"}).is_object())
    return Invalid("--node-pod must be a pod, as JSON");
  ASSIGN_OR_RETURN(kube::Connection connection, kube::LoadConnection(options.kubeconfig));
  kube::Client client(std::move(connection));

  // One on a lost node never ends, but it has been deleted, and has lost its rights.
  const auto have_gone = [&](bool if_deleted) {
    return ForEach(
        client, "Pod", PodsOf(options, "plugin,coordinator"), [&](const json::value& object) {
          const Pod pod = ReadPod(object);
          return if_deleted && pod.deleting
                     ? OkStatus()
                     : Invalid("{} still runs; delete amvgpu's workloads first", pod.name.Text());
        });
  };
  if (!Retry(seconds(45), [&] { return have_gone(false); }).ok()) RETURN_IF_ERROR(have_gone(true));

  // The API server heeds our deleted admission policies for some seconds more.
  RETURN_IF_ERROR(Retry(seconds(30), [&] { return CleanObjects(client, options, node_pod); }));
  if (!options.lease_name.empty())
    client
        .Delete(fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}",
                            kube::Escape(options.own_namespace), kube::Escape(options.lease_name)),
                json::object(), kube::Soon())
        .IgnoreError();
  AwaitNodePods(client, options);
  log::Info("amvgpu is removed");
  return OkStatus();
}

}  // namespace amvgpu
