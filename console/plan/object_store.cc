#include "console/plan/object_store.h"

#include <algorithm>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/views/project_warnings.h"
#include "scheduler/cache/survey.h"

namespace amvgpu::console {
namespace {

using State = PlannedPod::State;

constexpr size_t kMaxPods = 100'000;

bool MakesPods(const Manifest& manifest) {
  return manifest.kind == "DaemonSet" || manifest.kind == "RayJob" ||
         !PodSetsOf(manifest.kind, manifest.object, 0).empty();
}

// Wherever they stand in the file, pods meet its nodes and classes, new pods meet those that run
// already, and owners meet their pods.
int TurnOf(const Manifest& manifest) {
  const json::value& object = manifest.object;
  if (manifest.kind == "Node") return -2;
  // A child counts against the whole cluster for as long as its parent is missing.
  if (manifest.kind == "Project" && At(object, {"spec", "parent"}).is_null()) return -1;
  if (manifest.kind != "Pod") return MakesPods(manifest) ? 3 : 0;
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
    if (!Contains(ResourceList::kNames, name)) rules.push_back(name);
  }
  return rules;
}

// As the coordinator's webhook would.
Status CheckQuota(const Cache& cache, const Manifest& manifest) {
  if (manifest.kind == "ClusterQueue") {
    const std::string validation_error = ReadClusterQueue(manifest.object).validation_error;
    return validation_error.empty() ? OkStatus() : Invalid("{}", validation_error);
  }
  if (manifest.kind != "Project") return OkStatus();
  const Project project = ReadProject(manifest.object);
  if (cache.nodes().empty()) {
    Capacity boundless{{{.usable = kBoundless}}};  // nodes may follow
    for (const char* resource : ResourceList::kNames) boundless.resources[resource] = kBoundless;
    Project on_any_model = project;
    on_any_model.models.clear();
    return CheckProject(on_any_model, cache.catalog().projects, boundless);
  }
  // One that has a status is from a cluster, which has taken it.
  return At(manifest.object, {"status"}).is_null()
             ? CheckProject(project, cache.catalog().projects, SurveyCapacity(cache))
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

Status ObjectStore::Step(std::vector<Manifest> manifests, std::vector<std::string>& warnings) {
  Time newest = 0;
  for (Manifest& manifest : manifests) {
    newest = std::max(newest, ReadTime(At(manifest.object, {"metadata", "creationTimestamp"})));
    json::object& metadata = manifest.object.at("metadata").as_object();
    if (NameOf(manifest.object).empty())
      metadata["name"] =
          fmt::format("{}{}", AsString(metadata["generateName"]), ++generated_names_);
    if (NamespaceOf(manifest.object).empty()) metadata["namespace"] = "default";
    metadata["uid"] = fmt::format("{}/{}/{}", manifest.kind, NamespaceOf(manifest.object),
                                  NameOf(manifest.object));
  }
  planner_.AdvanceTo(newest);
  std::stable_sort(manifests.begin(), manifests.end(),
                   [](const Manifest& a, const Manifest& b) { return TurnOf(a) < TurnOf(b); });
  for (const Manifest& manifest : manifests) {
    const Status status = manifest.kind == "Pod" ? ApplyPod(manifest)
                          : MakesPods(manifest)  ? ApplyOwner(manifest)
                                                 : ApplySetting(manifest);
    RETURN_IF_ERROR(WithContext(status, manifest.place));
  }
  if (FindIf(manifests, [](const Manifest& it) { return Contains(kClaimKinds, it.kind); }) !=
      nullptr)
    RETURN_IF_ERROR(RetryPodsThatAwaitClaims());
  for (auto& [key, owner] : owners_)
    RETURN_IF_ERROR(WithContext(MakePods(key, owner), owner.manifest.place));
  Status settled = planner_.Settle();
  for (const auto& [project, warning] : UnmetExpectations(planner_.cache()))
    Warn(project_places_[project], warning);
  for (const auto& [pod, warning] : planner_.TakeWarnings()) Warn(pods_.at(pod).place, warning);
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  warnings_.clear();
  return settled;
}

Status ObjectStore::RetryPodsThatAwaitClaims() {
  for (auto& [name, entry] : pods_) {
    if (entry.awaiting.is_null() || !entry.planned->is_live()) continue;
    const std::string place = entry.place;
    RETURN_IF_ERROR(CreatePod(std::exchange(entry.awaiting, nullptr), place));
  }
  return OkStatus();
}

void ObjectStore::Warn(const std::string& place, const std::string& warning) {
  std::string text = fmt::format("{}: {}", place, warning);
  if (warned_.insert(text).second) warnings_.push_back(std::move(text));
}

Status ObjectStore::ApplySetting(const Manifest& manifest) {
  const json::value& object = manifest.object;
  if (manifest.kind == "Node") return ApplyNode(manifest);
  RETURN_IF_ERROR(CheckQuota(planner_.cache(), manifest));
  if (manifest.kind == "Project") project_places_[NameOf(object)] = manifest.place;
  if (manifest.kind == "PriorityClass") {
    priority_classes_[NameOf(object)] = object;
    return OkStatus();
  }
  if (Contains(kClaimKinds, manifest.kind)) {
    planner_.UpdateClaimObject(manifest.kind, object);
    return OkStatus();
  }
  if (manifest.kind != "ResourceQuota") {
    planner_.scheduler().UpdateObject(manifest.kind, object);
    if (manifest.kind == "ConfigMap") planner_.scheduler().AdoptStoredPastUse();
    return OkStatus();
  }
  planner_.scheduler().UpdateResourceQuota(ReadResourceQuota(object));
  for (const auto& [key, value] : AsObject(At(object, {"spec", "hard"}))) {
    const bool is_judged =
        key == names::kMemoryQuota || key == names::kCoresQuota ||
        (key == names::kDevicesQuota && planner_.cache().settings().delivery == Delivery::kDra);
    if (!is_judged) Warn(manifest.place, "plan does not judge " + std::string(key));
  }
  return OkStatus();
}

Status ObjectStore::ApplyNode(const Manifest& manifest) {
  ClusterNode node = ReadClusterNode(manifest.object);
  node.labels.emplace("kubernetes.io/hostname", node.name);
  node.labels.emplace("kubernetes.io/os", "linux");
  node.allocatable.emplace(names::kGpu, "1M");
  // As in the cluster, it costs only this node's cards.
  if (const Status status = planner_.scheduler().UpdateNode(node); !status.ok())
    Warn(manifest.place, fmt::format("metadata.annotations.{}: {}; the node offers no card",
                                     names::kRegistration, Message(status)));
  return OkStatus();
}

Status ObjectStore::ApplyPod(const Manifest& manifest) {
  const json::value& object = manifest.object;
  const json::array written = {At(object, {"spec"}), At(object, {"metadata", "annotations"}),
                               At(object, {"metadata", "labels"})};
  const Pod pod = ReadPod(object);
  if (PodEntry* const known = Find(pods_, pod.name)) {
    if (pod.finished()) {
      known->planned->pod.phase = pod.phase;
      planner_.End(*known->planned, State::kFinished);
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

Status ObjectStore::ResolvePriority(const json::value& spec, ClusterPod& pod) const {
  const std::string name = AsString(At(spec, {"priorityClassName"}));
  if (!At(spec, {"priority"}).is_null()) return OkStatus();
  if (name == "system-cluster-critical" || name == "system-node-critical") {
    pod.priority = name == "system-node-critical" ? 2'000'001'000 : 2'000'000'000;
    return OkStatus();
  }
  for (const auto& [class_name, object] : priority_classes_) {
    if (name.empty() ? !IsTrue(At(object, {"globalDefault"})) : name != class_name) continue;
    pod.priority = AsInteger(At(object, {"value"})).value_or(0);
    pod.quota_scope.priority_class = class_name;
    pod.may_preempt = pod.may_preempt && At(object, {"preemptionPolicy"}) != "Never";
    return OkStatus();
  }
  return name.empty()
             ? OkStatus()
             : Invalid("spec.priorityClassName: the plan has no PriorityClass {}", Quote(name));
}

Status ObjectStore::CreatePod(const json::value& object, const std::string& place) {
  const json::value& spec = At(object, {"spec"});
  ClusterPod pod = ReadClusterPod(object);
  pod.rules = ReadNodeRules(spec);  // also of a running pod, which may have to wait again
  if (AsArray(At(spec, {"containers"})).empty() && !pod.finished())
    return Invalid("spec.containers must list at least one container");
  if (planner_.pods().size() >= kMaxPods)
    return Invalid("a plan may have at most {} pods; lower the replicas", kMaxPods);
  PodEntry& entry = pods_[pod.name];
  entry.place = place;
  entry.awaiting = nullptr;
  if (entry.planned != nullptr) planner_.End(*entry.planned, State::kRemoved);

  Status stored = ResolvePriority(spec, pod);
  stored.Update(CheckRequestsEqualLimits(spec));
  if (!stored.ok() && pod.node.empty() && !pod.finished()) {
    entry.planned = &planner_.Refuse(std::move(pod), Message(stored));
    return OkStatus();
  }
  const Labels* const ns_labels = Find(planner_.cache().catalog().namespaces, pod.name.ns);
  const bool opts_out =
      planner_.cache().settings().Exempts(pod.name.ns) ||
      ValueOf(pod.labels, names::kWebhookLabel) == "ignore" ||
      (ns_labels != nullptr && ValueOf(*ns_labels, names::kWebhookLabel) == "ignore");
  const Governance governance =
      GovernanceOf(pod.name.ns, planner_.cache().catalog(), planner_.cache().settings());
  const bool is_governed =
      governance == Governance::kProject || governance == Governance::kLocalQueues;
  std::vector<std::string> warnings;
  if (!stored.ok()) warnings.push_back(Message(stored));
  if (const auto rules = UnjudgedRules(spec, pod); !rules.empty() && pod.node.empty())
    warnings.push_back("plan does not judge " + Join(rules, ", "));
  if (!pod.claims.empty() && pod.node.empty() &&
      planner_.cache().settings().delivery != Delivery::kDra)
    warnings.emplace_back("plan judges resourceClaims only with --delivery=dra");
  entry.planned = &planner_.Create(std::move(pod), opts_out && !is_governed, warnings);
  if (entry.planned->awaits_claims) entry.awaiting = object;
  for (const std::string& warning : warnings) Warn(place, warning);
  return OkStatus();
}

}  // namespace amvgpu::console
