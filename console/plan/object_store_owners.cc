// The part of ObjectStore that plays the controllers of Deployments, Jobs and their kin.
#include <algorithm>

#include "base/collections.h"
#include "console/plan/object_store.h"
#include "scheduler/cache/gangs.h"

namespace amvgpu::console {
namespace {

using State = PlannedPod::State;

json::value PodFrom(const json::value& pod_template, const PodName& name, const OwnerName& owner) {
  json::object metadata = AsObject(At(pod_template, {"metadata"}));
  metadata["name"] = name.name;
  metadata["namespace"] = name.ns;
  metadata["ownerReferences"] =
      json::array{json::object{{"kind", owner.kind}, {"name", owner.name}, {"controller", true}}};
  return {{"metadata", std::move(metadata)}, {"spec", At(pod_template, {"spec"})}};
}

}  // namespace

void ObjectStore::EndPods(std::vector<PodName>& pods, State state) {
  for (const PodName& name : pods) {
    PlannedPod& planned = *pods_.at(name).planned;
    if (state == State::kRemoved || planned.is_live()) planner_.End(planned, state);
  }
  if (state == State::kRemoved) pods.clear();
}

Status ObjectStore::ApplyOwner(const Manifest& manifest) {
  const OwnerKey key = {NamespaceOf(manifest.object), {manifest.kind, NameOf(manifest.object)}};
  OwnerEntry& owner = owners_[key];
  const bool is_new = owner.manifest.object.is_null();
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
  owner.is_as_created = is_new;
  return MakePods(key, owner);
}

Status ObjectStore::MakeDaemons(const OwnerKey& key, OwnerEntry& owner) {
  json::object spec = AsObject(At(owner.manifest.object, {"spec", "template", "spec"}));
  json::array tolerations = AsArray(spec["tolerations"]);
  tolerations.push_back({{"key", "node.kubernetes.io/unschedulable"}, {"operator", "Exists"}});
  spec["tolerations"] = std::move(tolerations);
  const NodeRules rules = ReadNodeRules(spec);
  const auto tolerated = [&](const Taint& taint) { return Tolerates(rules.tolerations, taint); };
  for (const auto& node : planner_.cache().nodes()) {
    const PodName name{key.first, fmt::format("{}-{}", key.second.name, node->name)};
    if (node->uid.empty() || Contains(owner.made[""], name) ||
        !rules.Selects(node->labels, node->name) ||
        !std::all_of(node->taints.begin(), node->taints.end(), tolerated))
      continue;
    spec["nodeSelector"] =
        json::object{{"kubernetes.io/hostname", node->labels.at("kubernetes.io/hostname")}};
    json::value pod = PodFrom(At(owner.manifest.object, {"spec", "template"}), name, key.second);
    pod.at("spec") = spec;
    RETURN_IF_ERROR(CreatePod(pod, owner.manifest.place));
    owner.made[""].push_back(name);
  }
  return OkStatus();
}

std::int64_t ObjectStore::CountPods(const std::vector<PodName>& pods, bool succeeded) const {
  return std::count_if(pods.begin(), pods.end(), [&](const PodName& name) {
    const PlannedPod& planned = *pods_.at(name).planned;
    return succeeded ? planned.pod.phase == "Succeeded"
                     : planned.state != State::kFinished && planned.state != State::kRemoved;
  });
}

std::int64_t ObjectStore::CountSucceeded(OwnerEntry& owner) const {
  const std::int64_t stated =
      AsInteger(At(owner.manifest.object, {"status", "succeeded"})).value_or(0);
  return std::max(CountPods(owner.given, true), stated) + CountPods(owner.made[""], true);
}

Status ObjectStore::MakePods(const OwnerKey& key, OwnerEntry& owner) {
  const json::value& object = owner.manifest.object;
  const ObjectKey identity{key.second.kind, key.first, key.second.name};
  if (owner.is_as_created &&
      IsOursToStart(planner_.cache(), identity, ReadOwner(identity.kind, object))) {
    json::value& spec = owner.manifest.object.at("spec");
    (IsTrue(At(spec, {"suspend"})) ? spec : spec.at("runPolicy")).at("suspend") = false;
  }
  const std::int64_t succeeded = CountSucceeded(owner);
  if (!object.is_null()) {
    json::value current = object;
    if (identity.kind == "Job") {
      json::object status = AsObject(At(object, {"status"}));
      status["succeeded"] = succeeded;
      current.as_object()["status"] = std::move(status);
    }
    planner_.scheduler().UpdateObject(identity.kind, current);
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
        planner_.End(planned, State::kRemoved);
        ++lacking;
      }
    }
  }
  return OkStatus();
}

}  // namespace amvgpu::console
