#include "console/queries/queries.h"

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/actions/members.h"
#include "console/actions/projects.h"
#include "console/actions/secrets.h"
#include "console/explain/explain.h"
#include "console/live/snapshot.h"
#include "console/manifests/manifests.h"
#include "console/views/notes.h"
#include "console/views/owners.h"
#include "console/views/summaries.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

void AddOwners(Session& session, OwnerName name, ExplainInputs& inputs) {
  while (FindOwnerKind(name.kind) != nullptr && !inputs.owners.contains(name.kind)) {
    const auto owner = session.client().Get(
        kube::ObjectPath({name.kind, inputs.subject.ns, name.name}), kube::Soon());
    if (!owner.ok()) return;
    inputs.owners[name.kind] = *owner;
    name = ReadOwnerName(*owner);
  }
}

void AddEvents(Session& session, ExplainInputs& inputs) {
  const ObjectKey& subject = inputs.subject;
  inputs.events =
      ListEvents(session.client(), subject.ns,
                 "involvedObject.name=" + (inputs.pod ? inputs.pod->name.name : subject.name));
  if (inputs.pod) {
    std::erase_if(inputs.events, [&](const EventView& it) { return it.uid != inputs.pod->uid; });
    return;
  }
  // A Deployment's refusals are told to its ReplicaSet.
  for (EventView& event : ListEvents(session.client(), subject.ns,
                                     "reason=FailedCreate,involvedObject.kind=ReplicaSet")) {
    if (event.subject.name.substr(0, event.subject.name.rfind('-')) == subject.name)
      inputs.events.push_back(std::move(event));
  }
}

// The rest of a group may come from any Job below the pod's owners.
void AddFailedCreations(Session& session, ExplainInputs& inputs) {
  std::vector<ObjectKey> makers;
  for (const auto& [kind, owner] : inputs.owners) {
    const ObjectKey key{kind, inputs.subject.ns, NameOf(owner)};
    const auto family = session.Look([&](const ClusterView& it) { return FamilyOf(it, key); });
    makers.insert(makers.end(), family.begin(), family.end());
  }
  inputs.failed_creations = ListEvents(session.client(), inputs.subject.ns, "reason=FailedCreate");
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

std::vector<std::string> NodesOf(const ClusterView& cluster, const std::vector<PodName>& pods) {
  std::vector<std::string> nodes;
  for (const PodName& name : pods) {
    if (const PodView* const pod = Find(cluster.pods, name)) nodes.push_back(pod->card_node);
  }
  return nodes;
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

// Pod Security's label settles it. Without one, the cluster's default or another policy may still
// refuse, so a pod is tried.
std::vector<std::string> FindPrivilegedProjects(Session& session) {
  constexpr int kMaxTries = 20;
  std::set<std::string> with_editors;
  for (const json::value& it : ListMemberships(session.client(), "").value_or(json::array())) {
    if (At(it, {"role"}) != "view") with_editors.insert(AsString(At(it, {"project"})));
  }
  const json::object container = {
      {"name", "main"}, {"image", "none"}, {"securityContext", json::object{{"privileged", true}}}};
  const json::value pod = {{"metadata", json::object{{"generateName", "amvgpu-doctor-"}}},
                           {"spec", json::object{{"containers", json::array({container})}}}};
  std::vector<std::string> projects;
  int tries = 0;
  const auto check = [&](const json::value& ns) {
    const json::value& level = At(ns, {"metadata", "labels", kPodSecurityLabel});
    if (!with_editors.contains(NameOf(ns)) || level == "baseline" || level == "restricted") return;
    const std::string path = kube::CollectionPath("Pod", NameOf(ns)) + "?dryRun=All";
    // Past so many tries, the others are taken to be like those.
    if (++tries > kMaxTries ? !projects.empty()
                            : session.client().Create(path, pod, kube::Soon()).ok())
      projects.push_back(NameOf(ns));
  };
  if (!with_editors.empty())
    session.client()
        .List(kube::CollectionPath("Namespace"), check, kube::kWhileItProgresses)
        .IgnoreError();
  return projects;
}

// A Project's members may not list the records, and have their own part of them in two reports.
StatusOr<UsageByDay> ReadReportedUsage(kube::Client& client, const std::string& ns) {
  UsageByDay usage;
  for (const char* name : {kUsageReport, kLiveReport}) {
    const StatusOr<json::value> object =
        client.Get(kube::ObjectPath({"ProjectReport", ns, name}), kube::Soon());
    if (object.status().code() == StatusCode::kNotFound) continue;
    RETURN_IF_ERROR(WithContext(object.status(), "with -n, name a project that you may view"));
    for (auto& [day, rows] : ReadProjectReport(*object, ns).usage) usage[day] = std::move(rows);
  }
  return usage;
}

StatusOr<UsageByDay> ReadRecordedUsage(kube::Client& client, const Days& days,
                                       const std::string& ns) {
  std::set<std::string> months;
  constexpr size_t kMostMonths = 12;  // a longer selector would save nothing
  const Time last = StartOfDay(days.last).value_or(0);
  for (Time time = StartOfDay(days.first).value_or(0); time <= last && months.size() <= kMostMonths;
       time += kDay)
    months.insert(DayOf(time).substr(0, DayOf(time).rfind('-')));
  const std::string selector =
      months.size() > kMostMonths
          ? ""
          : fmt::format("{} in ({})", names::kMonth, Join({months.begin(), months.end()}, ","));
  const std::string path =
      kube::CollectionPath("UsageRecord") + "?labelSelector=" + kube::Escape(selector);
  UsageByDay usage;
  const auto read = [&](const json::value& object) {
    UsageRows rows = ReadUsageRecord(object).rows;
    usage[NameOf(object)] = ns.empty() ? std::move(rows) : RowsOfNamespace(rows, ns);
  };
  const Status status = client.List(path, read, kube::kWhileItProgresses).status();
  if (kube::IsNotInstalled("UsageRecord", status))
    return Invalid("the cluster records no usage; that needs amvgpu 0.3.0 in coordinator mode");
  RETURN_IF_ERROR(status);
  return usage;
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

StatusOr<json::value> QueryExplain(Session& session, const ObjectKey& asked, bool measures_use) {
  ExplainInputs inputs = session.Look([&](const ClusterView& it) { return SubjectOf(it, asked); });
  const ObjectKey& subject = inputs.subject;
  AddOwners(session, inputs.pod ? inputs.pod->owner.owner : OwnerName{subject.kind, subject.name},
            inputs);
  // A pod that ended earlier says nothing about why its owner makes no more.
  if (IsSuspendedOwner(inputs) && inputs.pod && inputs.pod->finished()) inputs.pod.reset();
  AddEvents(session, inputs);
  if (inputs.pod && inputs.pod->condition.reason == reasons::kWaitingForGroup)
    AddFailedCreations(session, inputs);
  if (inputs.pod ? HasKueuesGate(*inputs.pod) : IsSuspendedOwner(inputs))
    AddKueueWorkload(session, inputs);
  if (inputs.pod && inputs.pod->node.empty() && session.Look(std::mem_fn(&ClusterView::sees_all)))
    inputs.rules = ListRules(session, session.Look(SettingsOf));
  if (measures_use && inputs.pod && !inputs.pod->node.empty())
    session.MeasureUse({inputs.pod->node});
  const auto explain = [&](const ClusterView& it) { return Explain(it, inputs); };
  ASSIGN_OR_RETURN(Answer answer,
                   inputs.rules.empty() ? session.Look(explain) : session.LookAtLength(explain));
  // Only a pod without a node has holders, so this never replaces the measurement above.
  const std::vector<std::string> nodes =
      session.Look([&](const ClusterView& it) { return NodesOf(it, answer.holders); });
  if (measures_use && !nodes.empty()) session.MeasureUse(nodes);
  return session.Look([&](const ClusterView& it) { return ExplainView(it, inputs, answer); });
}

StatusOr<json::value> QueryProject(Session& session, const std::string& name) {
  StatusOr<json::value> found = GetProject(session.client(), name);
  session.Look([&](const ClusterView& cluster) {
    const json::value* const reported = Find(cluster.projects, name);
    if (absl::IsPermissionDenied(found.status()) && reported != nullptr) found = *reported;
  });
  ASSIGN_OR_RETURN(const json::value project, found);
  const ProjectResources resources{
      ListMembers(session.client(), name), ListSecrets(session.client(), name),
      ListEvents(session.client(), name, fmt::format("reason={}", reasons::kPreempted)),
      ListEvents(session.client(), name, fmt::format("reason={}", reasons::kPreempting))};
  return session.Look(
      [&](const ClusterView& cluster) { return ProjectView(cluster, project, resources); });
}

StatusOr<json::value> QueryUsage(Session& session, const UsageQuery& query) {
  StatusOr<UsageByDay> usage = ReadRecordedUsage(session.client(), query.days, query.ns);
  const bool is_member =
      absl::IsPermissionDenied(usage.status()) && !IsLoginRefused(usage.status());
  const std::string& own = query.ns.empty() ? session.ns() : query.ns;
  if (is_member) usage = ReadReportedUsage(session.client(), own);
  RETURN_IF_ERROR(usage.status());
  json::value view = UsageView(*usage, query.days, query.daily);
  json::array& notes = view.at("notes").as_array();
  if (is_member) notes.emplace_back(fmt::format("Your rights show only project {}.", own));
  for (json::value& note : session.Look(NotesOnCoordinator)) notes.push_back(std::move(note));
  return view;
}

StatusOr<json::value> QueryUsers(Session& session) {
  json::array notes;
  StatusOr<json::array> memberships = ListMemberships(session.client(), "");
  if (absl::IsPermissionDenied(memberships.status())) {
    memberships = ListMemberships(session.client(), session.ns());
    notes.emplace_back(fmt::format("Your rights show only project {}.", session.ns()));
  }
  RETURN_IF_ERROR(WithContext(memberships.status(), "members are shown to a project's admins"));
  std::map<std::pair<std::string, std::string>, json::array> by_member;
  for (const json::value& it : *memberships)
    by_member[{AsString(At(it, {"name"})), AsString(At(it, {"kind"}))}].push_back(
        {{"name", At(it, {"project"})}, {"role", At(it, {"role"})}});
  json::array users;
  for (auto& [who, projects] : by_member)
    users.push_back({{"name", who.first}, {"kind", who.second}, {"projects", std::move(projects)}});
  return json::value(json::object{{"users", std::move(users)}, {"notes", std::move(notes)}});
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
  inputs.privileged_projects = FindPrivilegedProjects(session);
  return session.Look([&](const ClusterView& cluster) -> StatusOr<Findings> {
    if (!node.empty() && cluster.sees_nodes && !cluster.nodes.contains(node))
      return NoSuchNode(node);
    return Diagnose(cluster, inputs);
  });
}

}  // namespace amvgpu::console
