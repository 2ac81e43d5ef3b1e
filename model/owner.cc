#include "model/owner.h"

#include <algorithm>

#include "base/text.h"

namespace amvgpu {
namespace {

constexpr std::int64_t kMostReplicas = 1'000'000;

std::int64_t CountAt(const json::value& object, std::string_view key) {
  return std::clamp<std::int64_t>(AsInteger(At(object, {key})).value_or(1), 0, kMostReplicas);
}

std::int64_t JobWidth(const json::value& spec, std::int64_t succeeded) {
  // Without completions, the first success ends the making of pods.
  if (At(spec, {"completions"}).is_null()) return succeeded > 0 ? 0 : CountAt(spec, "parallelism");
  return std::clamp<std::int64_t>(CountAt(spec, "completions") - succeeded, 0,
                                  CountAt(spec, "parallelism"));
}

std::vector<PodSet> RaySets(const json::value& spec) {
  if (spec.is_null()) return {};
  std::vector<PodSet> sets = {{"head", 1, &At(spec, {"headGroupSpec", "template"})}};
  for (const json::value& group : AsArray(At(spec, {"workerGroupSpecs"}))) {
    const std::int64_t least = AsInteger(At(group, {"minReplicas"})).value_or(0);
    const std::int64_t replicas = std::max(least, AsInteger(At(group, {"replicas"})).value_or(0));
    sets.push_back(
        {AsString(At(group, {"groupName"})),
         std::clamp<std::int64_t>(replicas, 0, kMostReplicas) * CountAt(group, "numOfHosts"),
         &At(group, {"template"})});
  }
  return sets;
}

}  // namespace

OwnerName ReadOwnerName(const json::value& object) {
  const json::value& controller = ControllerOf(object);
  OwnerName owner{AsString(At(controller, {"kind"})), AsString(At(controller, {"name"}))};
  const std::string suffix =
      "-" + AsString(At(object, {"metadata", "labels", "pod-template-hash"}));
  if (owner.kind != "ReplicaSet" || !owner.name.ends_with(suffix)) return owner;
  return {"Deployment", owner.name.substr(0, owner.name.size() - suffix.size())};
}

std::vector<PodSet> PodSetsOf(std::string_view kind, const json::value& owner,
                              std::int64_t succeeded) {
  const json::value& spec = At(owner, {"spec"});
  if (kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet" ||
      kind == "ReplicationController")
    return {{"", CountAt(spec, "replicas"), &At(spec, {"template"})}};
  if (kind == "Job") return {{"", JobWidth(spec, succeeded), &At(spec, {"template"})}};
  if (kind == "RayCluster") return RaySets(spec);
  if (kind == "RayJob") return RaySets(At(spec, {"rayClusterSpec"}));
  std::vector<PodSet> sets;
  for (const json::value& job : AsArray(At(spec, {"replicatedJobs"}))) {
    const json::value& job_spec = At(job, {"template", "spec"});
    sets.push_back({AsString(At(job, {"name"})), CountAt(job, "replicas") * JobWidth(job_spec, 0),
                    &At(job_spec, {"template"})});
  }
  for (const char* roles : {"pytorchReplicaSpecs", "tfReplicaSpecs", "mpiReplicaSpecs"}) {
    for (const auto& [role, replica] : AsObject(At(spec, {roles})))
      sets.push_back({ToLower(role), CountAt(replica, "replicas"), &At(replica, {"template"})});
  }
  return sets;
}

bool IsSuspended(const json::value& owner) {
  return IsTrue(At(owner, {"spec", "suspend"})) ||
         IsTrue(At(owner, {"spec", "runPolicy", "suspend"}));
}

bool HasEnded(const json::value& owner) {
  const json::value& ray_status = At(owner, {"status", "jobDeploymentStatus"});
  const std::array ends = {"Complete", "Completed", "Succeeded", "Failed"};
  return std::any_of(ends.begin(), ends.end(), [&](const char* end) {
    return At(FindCondition(owner, end), {"status"}) == "True" || ray_status == end;
  });
}

}  // namespace amvgpu
