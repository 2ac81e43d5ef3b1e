#include "cli/plan/world.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "model/names.h"

namespace amvgpu::cli {
namespace {

using State = PlannedPod::State;

constexpr size_t kMostPods = 100'000;

std::string NameOf(const json::value& object) { return AsString(At(object, {"metadata", "name"})); }
std::string NamespaceOf(const json::value& object) {
  return AsString(At(object, {"metadata", "namespace"}));
}

bool MakesPods(const Manifest& manifest) {
  return manifest.kind == "DaemonSet" || manifest.kind == "RayJob" ||
         !PodSetsOf(manifest.kind, manifest.object, 0).empty();
}

// Wherever they stand in the file, pods meet its nodes and classes, new pods meet those that run
// already, and owners meet their pods.
int TurnOf(const Manifest& manifest) {
  const json::value& object = manifest.object;
  if (manifest.kind != "Pod") return MakesPods(manifest) ? 3 : manifest.kind == "Node" ? -1 : 0;
  const json::value& phase = At(object, {"status", "phase"});
  const bool has_node = !At(object, {"spec", "nodeName"}).is_null();
  if (phase == "Succeeded" || phase == "Failed") return At(object, {"spec"}).is_null() ? 4 : 2;
  if (has_node && !At(object, {"metadata", "annotations", names::kAllocated}).is_null()) return 1;
  return has_node || !ReadOwnerName(object).kind.empty() ? 2 : 3;
}

// What only kube-scheduler judges.
std::vector<std::string> UnjudgedRules(const json::value& spec, const ClusterPod& pod) {
  std::vector<std::string> rules;
  for (const char* kind : {"podAffinity", "podAntiAffinity"}) {
    if (!At(spec, {"affinity", kind, "requiredDuringSchedulingIgnoredDuringExecution"}).is_null())
      rules.emplace_back(kind);
  }
  if (!AsArray(At(spec, {"topologySpreadConstraints"})).empty())
    rules.emplace_back("topologySpreadConstraints");
  for (const auto& [name, amount] : pod.requests) {
    if (!Contains(Room::kNames, name)) rules.push_back(name);
  }
  return rules;
}

json::value PodFrom(const json::value& pod_template, const PodName& name, const OwnerName& owner) {
  json::object metadata = AsObject(At(pod_template, {"metadata"}));
  metadata["name"] = name.name;
  metadata["namespace"] = name.ns;
  metadata["ownerReferences"] =
      json::array{json::object{{"kind", owner.kind}, {"name", owner.name}, {"controller", true}}};
  return {{"metadata", std::move(metadata)}, {"spec", At(pod_template, {"spec"})}};
}

// As the coordinator's webhook would.
Status CheckQuota(const Cluster& cluster, const Manifest& manifest) {
  if (manifest.kind == "ClusterQueue") {
    const std::string flaw = ReadClusterQueue(manifest.object).flaw;
    return flaw.empty() ? OkStatus() : Invalid("{}", flaw);
  }
  if (manifest.kind != "Project") return OkStatus();
  const Project project = ReadProject(manifest.object);
  if (cluster.book.hosts().empty())
    return project.flaw.empty() ? OkStatus() : Invalid("{}", project.flaw);  // nodes may follow
  // One that has a status is from a cluster, which has taken it.
  return At(manifest.object, {"status"}).is_null()
             ? CheckProject(project, cluster.catalog.projects, SurveyCapacity(cluster.book))
             : OkStatus();
}

// The API server's rule for extended resources.
Status CheckRequestsEqualLimits(const json::value& spec) {
  for (const char* list : {"initContainers", "containers"}) {
    for (const json::value& container : AsArray(At(spec, {list}))) {
      const Resources limits = ReadResources(At(container, {"resources", "limits"}));
      for (const auto& [name, amount] : ReadResources(At(container, {"resources", "requests"}))) {
        const std::int64_t* const limit = Find(limits, name);
        if (name.starts_with("amd.com/") && (limit == nullptr || *limit != amount))
          return Invalid(
              "container {}: {} must be under resources.limits, and a request must equal it",
              AsString(At(container, {"name"})), name);
      }
    }
  }
  return OkStatus();
}

}  // namespace

Status World::Step(std::vector<Manifest> manifests, std::vector<std::string>& warnings) {
  for (Manifest& manifest : manifests) {
    json::object& metadata = manifest.object.at("metadata").as_object();
    if (NameOf(manifest.object).empty())
      metadata["name"] =
          fmt::format("{}{}", AsString(metadata["generateName"]), ++generated_names_);
    if (NamespaceOf(manifest.object).empty()) metadata["namespace"] = "default";
    metadata["uid"] = fmt::format("{}/{}/{}", manifest.kind, NamespaceOf(manifest.object),
                                  NameOf(manifest.object));
  }
  std::stable_sort(manifests.begin(), manifests.end(),
                   [](const Manifest& a, const Manifest& b) { return TurnOf(a) < TurnOf(b); });
  for (const Manifest& manifest : manifests) {
    const Status status = manifest.kind == "Pod" ? ApplyPod(manifest)
                          : MakesPods(manifest)  ? ApplyOwner(manifest)
                                                 : ApplySetting(manifest);
    RETURN_IF_ERROR(WithContext(status, manifest.place));
  }
  rehearsal_.cluster().catalog.queues_changed = true;  // pods may have come before their owners
  for (auto& [key, owner] : owners_)
    RETURN_IF_ERROR(WithContext(MakePods(key, owner), owner.manifest.place));
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  warnings_.clear();
  return rehearsal_.Settle();
}

void World::Warn(const std::string& place, const std::string& warning) {
  std::string text = fmt::format("{}: {}", place, warning);
  if (warned_.insert(text).second) warnings_.push_back(std::move(text));
}

Status World::ApplySetting(const Manifest& manifest) {
  const json::value& object = manifest.object;
  if (manifest.kind == "Node") return ApplyNode(manifest);
  RETURN_IF_ERROR(CheckQuota(rehearsal_.cluster(), manifest));
  rehearsal_.cluster().catalog.Update(manifest.kind, object);
  if (manifest.kind == "PriorityClass") priority_classes_[NameOf(object)] = object;
  if (manifest.kind != "ResourceQuota") return OkStatus();
  rehearsal_.cluster().book.UpdateQuota(ReadResourceQuota(object));
  for (const auto& [key, value] : AsObject(At(object, {"spec", "hard"}))) {
    if (key != names::kMemoryQuota && key != names::kCoresQuota)
      Warn(manifest.place, "plan does not judge " + std::string(key));
  }
  if (!At(object, {"spec", "scopes"}).is_null() || !At(object, {"spec", "scopeSelector"}).is_null())
    Warn(manifest.place, "its GPU limits apply to the whole namespace, whatever its scopes");
  return OkStatus();
}

Status World::ApplyNode(const Manifest& manifest) {
  ClusterNode node = ReadClusterNode(manifest.object);
  node.labels.emplace("kubernetes.io/hostname", node.name);
  node.labels.emplace("kubernetes.io/os", "linux");
  node.allocatable.emplace(names::kGpu, "1M");
  // As in the cluster, it costs only this node's cards.
  if (const Status status = rehearsal_.cluster().book.UpdateNode(node); !status.ok())
    Warn(manifest.place, fmt::format("metadata.annotations.{}: {}; the node offers no card",
                                     names::kRegistration, Message(status)));
  return OkStatus();
}

Status World::ApplyPod(const Manifest& manifest) {
  const json::value& object = manifest.object;
  const json::array written = {At(object, {"spec"}), At(object, {"metadata", "annotations"}),
                               At(object, {"metadata", "labels"})};
  const Pod pod = ReadPod(object);
  if (PodEntry* const known = Find(pods_, pod.name)) {
    if (pod.finished()) {
      known->planned->pod.phase = pod.phase;
      rehearsal_.End(*known->planned, State::kFinished);
      return OkStatus();
    }
    if (known->written == written && known->planned->is_live()) return OkStatus();
  }
  RETURN_IF_ERROR(CreatePod(manifest.object, manifest.place));
  pods_[pod.name].written = written;
  if (const OwnerName owner = ReadOwnerName(manifest.object); !owner.kind.empty()) {
    std::vector<PodName>& given = owners_[{pod.name.ns, owner}].given;
    if (!Contains(given, pod.name)) given.push_back(pod.name);
  }
  return OkStatus();
}

Status World::ResolvePriority(const json::value& spec, ClusterPod& pod) const {
  const std::string name = AsString(At(spec, {"priorityClassName"}));
  if (!At(spec, {"priority"}).is_null()) return OkStatus();
  if (name == "system-cluster-critical" || name == "system-node-critical") {
    pod.priority = name == "system-node-critical" ? 2'000'001'000 : 2'000'000'000;
    return OkStatus();
  }
  for (const auto& [class_name, object] : priority_classes_) {
    if (name.empty() ? !IsTrue(At(object, {"globalDefault"})) : name != class_name) continue;
    pod.priority = AsInteger(At(object, {"value"})).value_or(0);
    pod.may_preempt = pod.may_preempt && At(object, {"preemptionPolicy"}) != "Never";
    return OkStatus();
  }
  return name.empty()
             ? OkStatus()
             : Invalid("spec.priorityClassName: the plan has no PriorityClass {}", Quote(name));
}

Status World::CreatePod(const json::value& object, const std::string& place) {
  const json::value& spec = At(object, {"spec"});
  ClusterPod pod = ReadClusterPod(object);
  pod.rules = ReadNodeRules(spec);  // also of a running pod, which may have to wait again
  if (AsArray(At(spec, {"containers"})).empty() && !pod.finished())
    return Invalid("spec.containers must list at least one container");
  if (rehearsal_.pods().size() >= kMostPods)
    return Invalid("a plan may have at most {} pods; lower the replicas", kMostPods);
  PodEntry& entry = pods_[pod.name];
  if (entry.planned != nullptr) rehearsal_.End(*entry.planned, State::kRemoved);

  Status stored = ResolvePriority(spec, pod);
  stored.Update(CheckRequestsEqualLimits(spec));
  if (!stored.ok() && pod.node.empty() && !pod.finished()) {
    entry.planned = &rehearsal_.Refuse(std::move(pod), Message(stored));
    return OkStatus();
  }
  const bool opts_out = rehearsal_.cluster().settings.Exempts(pod.name.ns) ||
                        TagValue(pod.labels, names::kWebhookLabel) == "ignore" ||
                        TagValue(rehearsal_.cluster().catalog.namespaces[pod.name.ns],
                                 names::kWebhookLabel) == "ignore";
  const Catalog& catalog = rehearsal_.cluster().catalog;
  const bool is_governed =
      catalog.projects.contains(pod.name.ns) || catalog.HasLocalQueues(pod.name.ns);
  std::vector<std::string> warnings;
  if (!stored.ok()) warnings.push_back(Message(stored));
  if (const auto rules = UnjudgedRules(spec, pod); !rules.empty() && pod.node.empty())
    warnings.push_back("plan does not judge " + Join(rules, ", "));
  entry.planned = &rehearsal_.Create(std::move(pod), opts_out && !is_governed, warnings);
  for (const std::string& warning : warnings) Warn(place, warning);
  return OkStatus();
}

void World::EndPods(std::vector<PodName>& pods, State state) {
  for (const PodName& name : pods) {
    PlannedPod& planned = *pods_.at(name).planned;
    if (state == State::kRemoved || planned.is_live()) rehearsal_.End(planned, state);
  }
  if (state == State::kRemoved) pods.clear();
}

Status World::ApplyOwner(const Manifest& manifest) {
  const OwnerKey key = {NamespaceOf(manifest.object), {manifest.kind, NameOf(manifest.object)}};
  OwnerEntry& owner = owners_[key];
  // A new template replaces the pods, as a rollout does.
  const std::vector<PodSet> wanted = PodSetsOf(manifest.kind, manifest.object, 0);
  for (const PodSet& before : PodSetsOf(owner.manifest.kind, owner.manifest.object, 0)) {
    const PodSet* const after = FindBy(wanted, &PodSet::name, before.name);
    if (HasEnded(manifest.object) ||
        (after != nullptr && *after->pod_template == *before.pod_template))
      continue;
    EndPods(owner.made[before.name], State::kRemoved);
    EndPods(owner.given, State::kRemoved);
  }
  if (manifest.kind == "DaemonSet" &&
      At(manifest.object, {"spec"}) != At(owner.manifest.object, {"spec"}))
    EndPods(owner.made[""], State::kRemoved);
  owner.manifest = manifest;
  return MakePods(key, owner);
}

Status World::MakeDaemons(const OwnerKey& key, OwnerEntry& owner) {
  json::object spec = AsObject(At(owner.manifest.object, {"spec", "template", "spec"}));
  json::array tolerations = AsArray(spec["tolerations"]);
  tolerations.push_back({{"key", "node.kubernetes.io/unschedulable"}, {"operator", "Exists"}});
  spec["tolerations"] = std::move(tolerations);
  const NodeRules rules = ReadNodeRules(spec);
  const auto tolerated = [&](const Taint& taint) { return Tolerates(rules.tolerations, taint); };
  for (const auto& host : rehearsal_.cluster().book.hosts()) {
    const PodName name{key.first, fmt::format("{}-{}", key.second.name, host->name)};
    if (host->uid.empty() || Contains(owner.made[""], name) ||
        !rules.Selects(host->labels, host->name) ||
        !std::all_of(host->taints.begin(), host->taints.end(), tolerated))
      continue;
    spec["nodeSelector"] =
        json::object{{"kubernetes.io/hostname", host->labels.at("kubernetes.io/hostname")}};
    json::value pod = PodFrom(At(owner.manifest.object, {"spec", "template"}), name, key.second);
    pod.at("spec") = spec;
    RETURN_IF_ERROR(CreatePod(pod, owner.manifest.place));
    owner.made[""].push_back(name);
  }
  return OkStatus();
}

std::int64_t World::CountPods(const std::vector<PodName>& pods, bool succeeded) const {
  return std::count_if(pods.begin(), pods.end(), [&](const PodName& name) {
    const PlannedPod& planned = *pods_.at(name).planned;
    return succeeded ? planned.pod.phase == "Succeeded"
                     : planned.state != State::kFinished && planned.state != State::kRemoved;
  });
}

std::int64_t World::CountSucceeded(OwnerEntry& owner) const {
  const std::int64_t stated =
      AsInteger(At(owner.manifest.object, {"status", "succeeded"})).value_or(0);
  return std::max(CountPods(owner.given, true), stated) + CountPods(owner.made[""], true);
}

Status World::MakePods(const OwnerKey& key, OwnerEntry& owner) {
  const json::value& object = owner.manifest.object;
  // Pods whose owner is not in the files start one by one.
  if (object.is_null() && FindOwnerKind(key.second.kind) != nullptr)
    rehearsal_.cluster().catalog.owners.try_emplace({key.second.kind, key.first, key.second.name});
  const std::int64_t succeeded = CountSucceeded(owner);
  if (!object.is_null() && FindOwnerKind(key.second.kind) != nullptr) {
    json::value current = object;
    if (key.second.kind == "Job")
      current.as_object()["status"] = json::object{{"succeeded", succeeded}};
    rehearsal_.cluster().catalog.Update(key.second.kind, current);
  }
  // In a dump of a cluster, a ReplicaSet stands beside its Deployment, and both beside their pods.
  const std::string made_by = ReadOwnerName(object).kind;
  if (object.is_null() || made_by == "Deployment" || made_by == "JobSet" || made_by == "RayJob")
    return OkStatus();
  if (key.second.kind == "DaemonSet")
    return owner.given.empty() ? MakeDaemons(key, owner) : OkStatus();
  if (HasEnded(object) || IsSuspended(object)) {
    const State state = HasEnded(object) ? State::kFinished : State::kRemoved;
    EndPods(owner.given, state);
    for (auto& [set, made] : owner.made) EndPods(made, state);
    return OkStatus();
  }
  const bool is_job = key.second.kind == "Job";
  for (const PodSet& set : PodSetsOf(key.second.kind, object, succeeded)) {
    if (!set.name.empty() && (!owner.given.empty() || !At(object, {"status"}).is_null()))
      continue;  // its pods are in the dump
    std::vector<PodName>& made = owner.made[set.name];
    std::int64_t lacking = set.count - CountPods(owner.given, false) - CountPods(made, false) -
                           (set.name.empty() ? 0 : CountPods(made, true));
    for (; lacking > 0; --lacking) {
      PodName name{key.first};
      for (size_t i = made.size();
           name.name.empty() ||
           (pods_.contains(name) && pods_[name].planned->state != State::kRemoved);
           ++i)
        name.name =
            fmt::format("{}-{}{}{}", key.second.name, set.name, set.name.empty() ? "" : "-", i);
      RETURN_IF_ERROR(
          WithContext(CreatePod(PodFrom(*set.pod_template, name, key.second), owner.manifest.place),
                      "its pod template"));
      made.push_back(name);
    }
    for (std::vector<PodName>* pods : {&made, &owner.given}) {
      for (; lacking < 0 && !pods->empty() && !(is_job && succeeded > 0); pods->pop_back()) {
        PlannedPod& planned = *pods_.at(pods->back()).planned;
        if (planned.state == State::kFinished) continue;
        rehearsal_.End(planned, State::kRemoved);
        ++lacking;
      }
    }
  }
  return OkStatus();
}

}  // namespace amvgpu::cli
