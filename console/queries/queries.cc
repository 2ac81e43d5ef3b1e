#include "console/queries/queries.h"

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/actions/members.h"
#include "console/actions/projects.h"
#include "console/actions/secrets.h"
#include "console/manifests/manifests.h"
#include "console/views/explain.h"
#include "console/views/summaries.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

// The oldest first; none if they are hidden.
std::vector<EventView> ListEvents(Session& session, const std::string& ns,
                                  const std::string& selector) {
  std::vector<EventView> events;
  const std::string path =
      kube::CollectionPath("Event", ns) + "?fieldSelector=" + kube::Escape(selector);
  session.client()
      .List(
          path, [&](const json::value& object) { events.push_back(ReadEventView(object)); },
          kube::Soon())
      .IgnoreError();
  std::stable_sort(events.begin(), events.end(),
                   [](const EventView& a, const EventView& b) { return a.time < b.time; });
  return events;
}

void AddOwners(Session& session, OwnerName name, ExplainInputs& inputs) {
  while (FindOwnerKind(name.kind) != nullptr && !inputs.owners.contains(name.kind)) {
    const auto owner = session.client().Get(
        kube::ObjectPath({name.kind, inputs.subject.ns, name.name}), kube::Soon());
    if (!owner.ok()) return;
    inputs.owners[name.kind] = *owner;
    name = ReadOwnerName(*owner);
  }
}

// The owner, and those that it has made to make its pods.
std::vector<ObjectKey> FamilyOf(Session& session, const ObjectKey& owner) {
  std::vector<ObjectKey> family = {owner};
  if (!Contains(std::array{"TrainJob", "JobSet", "RayJob", "MPIJob"}, owner.kind)) return family;
  for (const char* kind : {"JobSet", "RayCluster", "Job"}) {
    const auto adopt = [&](const json::value& object) {
      const OwnerName parent = ReadOwnerName(object);
      if (Contains(family, ObjectKey{parent.kind, owner.ns, parent.name}))
        family.push_back({kind, owner.ns, NameOf(object)});
    };
    session.client().List(kube::CollectionPath(kind, owner.ns), adopt, kube::Soon()).IgnoreError();
  }
  return family;
}

void AddEvents(Session& session, ExplainInputs& inputs) {
  const ObjectKey& subject = inputs.subject;
  inputs.events =
      ListEvents(session, subject.ns,
                 "involvedObject.name=" + (inputs.pod ? inputs.pod->name.name : subject.name));
  if (inputs.pod) {
    std::erase_if(inputs.events, [&](const EventView& it) { return it.uid != inputs.pod->uid; });
    return;
  }
  // A Deployment's refusals are told to its ReplicaSet.
  for (EventView& event :
       ListEvents(session, subject.ns, "reason=FailedCreate,involvedObject.kind=ReplicaSet")) {
    if (event.subject.name.substr(0, event.subject.name.rfind('-')) == subject.name)
      inputs.events.push_back(std::move(event));
  }
}

// The rest of a group may come from any Job below the pod's owners.
void AddFailedCreations(Session& session, ExplainInputs& inputs) {
  std::vector<ObjectKey> makers;
  for (const auto& [kind, owner] : inputs.owners) {
    const auto family = FamilyOf(session, {kind, inputs.subject.ns, NameOf(owner)});
    makers.insert(makers.end(), family.begin(), family.end());
  }
  inputs.failed_creations = ListEvents(session, inputs.subject.ns, "reason=FailedCreate");
  std::erase_if(inputs.failed_creations, [&](const EventView& event) {
    // An event outlives its object, and a new Job may have taken the name.
    const json::value* const owner = Find(inputs.owners, event.subject.kind);
    const bool is_of_namesake = owner != nullptr && NameOf(*owner) == event.subject.name &&
                                AsString(At(*owner, {"metadata", "uid"})) != event.uid;
    return is_of_namesake || !Contains(makers, event.subject);
  });
}

// The newest Workload that the pod or one of its owners owns.
void AddKueueWorkload(Session& session, ExplainInputs& inputs) {
  std::vector<std::string> uids;
  if (inputs.pod) uids.push_back(inputs.pod->uid);
  for (const auto& [kind, owner] : inputs.owners)
    uids.push_back(AsString(At(owner, {"metadata", "uid"})));
  const auto created = [](const json::value& it) {
    return ReadTime(At(it, {"metadata", "creationTimestamp"}));
  };
  const auto consider = [&](const json::value& workload) {
    for (const json::value& owner : AsArray(At(workload, {"metadata", "ownerReferences"}))) {
      if (Contains(uids, AsString(At(owner, {"uid"}))) &&
          created(workload) >= created(inputs.kueue_workload))
        inputs.kueue_workload = workload;
    }
  };
  for (const std::string& path : kube::CollectionPaths("Workload", inputs.subject.ns)) {
    if (session.client().List(path, consider, kube::Soon()).status().code() !=
        StatusCode::kNotFound)
      return;
  }
}

StatusOr<std::string> TryWebhook(Session& session) {
  const json::object container = {
      {"name", "main"},
      {"image", "none"},
      {"resources", json::object{{"limits", json::object{{names::kGpu, 1}}}}}};
  const json::value pod = {{"metadata", json::object{{"generateName", "amvgpu-doctor-"}}},
                           {"spec", json::object{{"containers", json::array({container})}}}};
  ASSIGN_OR_RETURN(
      const json::value answer,
      session.client().Post(kube::CollectionPath("Pod", session.NamespaceForPods()) + "?dryRun=All",
                            pod, After(std::chrono::seconds(40))));
  return AsString(At(answer, {"spec", "schedulerName"}));
}

DoctorInputs::DraClass FindDraClass(kube::Client& client) {
  using enum DoctorInputs::DraClass;
  for (const char* api : {"v1", "v1beta1"}) {
    const StatusOr<json::value> found =
        client.Get(fmt::format("/apis/resource.k8s.io/{}/deviceclasses/{}", api, names::kDriver),
                   kube::Soon());
    if (found.ok())
      return At(*found, {"metadata", "labels", "app.kubernetes.io/name"}) == "amvgpu" ? kOurs
                                                                                      : kForeign;
    if (found.status().code() != StatusCode::kNotFound) return kHidden;
  }
  return kMissing;
}

}  // namespace

StatusOr<json::value> QueryExplain(Session& session, const ObjectKey& subject, bool measures_use) {
  ExplainInputs inputs{subject};
  const std::vector<ObjectKey> family = FamilyOf(session, subject);
  session.Look([&](const ClusterView& cluster) {
    const PodView* const pod = subject.kind == "Pod"
                                   ? Find(cluster.pods, PodName{subject.ns, subject.name})
                                   : PodToExplain(cluster, family);
    if (pod != nullptr) inputs.pod = *pod;
  });
  AddOwners(session, inputs.pod ? inputs.pod->owner.owner : OwnerName{subject.kind, subject.name},
            inputs);
  // A pod that ended earlier says nothing about why its owner makes no more.
  if (IsSuspendedOwner(inputs) && inputs.pod && inputs.pod->finished()) inputs.pod.reset();
  AddEvents(session, inputs);
  if (inputs.pod && inputs.pod->condition.reason == reasons::kWaitingForGroup)
    AddFailedCreations(session, inputs);
  if (inputs.pod ? HasKueuesGate(*inputs.pod) : IsSuspendedOwner(inputs))
    AddKueueWorkload(session, inputs);
  const auto view = [&](const ClusterView& cluster) { return ExplainView(cluster, inputs); };
  StatusOr<json::value> answer = session.Look(view);
  if (!answer.ok() || !measures_use) return answer;

  std::vector<std::string> nodes;
  if (inputs.pod && !inputs.pod->node.empty()) nodes.push_back(inputs.pod->node);
  for (const json::value& holder : AsArray(At(*answer, {"holders"})))
    nodes.push_back(AsString(At(holder, {"node"})));
  if (nodes.empty()) return answer;
  session.MeasureUse(nodes);
  return session.Look(view);
}

StatusOr<json::value> QueryProject(Session& session, const std::string& name) {
  ASSIGN_OR_RETURN(const json::value project, GetProject(session.client(), name));
  const ProjectResources resources{ListMembers(session.client(), name),
                                   ListSecrets(session.client(), name),
                                   ListEvents(session, name, "reason=Preempted")};
  return session.Look(
      [&](const ClusterView& cluster) { return ProjectView(cluster, project, resources); });
}

StatusOr<Findings> QueryDoctor(Session& session, const std::string& node) {
  kube::Client& client = session.client();
  ASSIGN_OR_RETURN(const json::value version, client.Get("/version", kube::Soon()));
  DoctorInputs inputs{.node = node,
                      .server_version = AsString(At(version, {"gitVersion"})),
                      .trial_scheduler = TryWebhook(session),
                      .ns = session.NamespaceForPods()};
  const auto look_for_quota_webhook = [&](const json::value& configuration) {
    if (!inputs.quota_webhook) inputs.quota_webhook = FindQuotaWebhook(configuration);
  };
  // Most members may not list them.
  client
      .List(kube::CollectionPath("MutatingWebhookConfiguration"), look_for_quota_webhook,
            kube::Soon())
      .IgnoreError();
  inputs.dra_class = FindDraClass(client);
  return session.Look([&](const ClusterView& cluster) -> StatusOr<Findings> {
    if (!node.empty() && cluster.sees_nodes && !cluster.nodes.contains(node))
      return NoSuchNode(node);
    return Diagnose(cluster, inputs);
  });
}

}  // namespace amvgpu::console
