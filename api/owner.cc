#include "api/owner.h"

#include <algorithm>

#include "api/cluster_objects.h"
#include "api/metadata.h"
#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr std::int64_t kMaxReplicas = 1'000'000;

std::int64_t CountAt(const json::value& object, std::string_view key) {
  return std::clamp<std::int64_t>(AsInteger(At(object, {key})).value_or(1), 0, kMaxReplicas);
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
    if (IsTrue(At(group, {"suspend"}))) continue;
    const std::int64_t most = AsInteger(At(group, {"maxReplicas"})).value_or(kMaxReplicas);
    const std::int64_t least = AsInteger(At(group, {"minReplicas"})).value_or(0);
    const std::int64_t replicas =
        std::min(std::max(least, AsInteger(At(group, {"replicas"})).value_or(0)), most);
    sets.push_back(
        {AsString(At(group, {"groupName"})),
         std::clamp<std::int64_t>(replicas, 0, kMaxReplicas) * CountAt(group, "numOfHosts"),
         &At(group, {"template"})});
  }
  return sets;
}

QueueLabels ReadQueueLabels(const json::value& object) {
  const json::value& labels = At(object, {"metadata", "labels"});
  return {AsString(At(labels, {names::kQueueName})),
          AsString(At(labels, {names::kWorkloadPriority}))};
}

bool MakesGpuPods(const json::value& pod_template) {
  return FindIf(ReadPod(pod_template).containers, [](const Container& container) {
           const StatusOr<Request> request = ReadRequest(container);
           return request.ok() && (request->devices > 0 || request->has_size());
         }) != nullptr;
}

bool HasLaterJobs(std::string_view kind, const json::value& spec) {
  const auto depends = [](const json::value& job) {
    return !AsArray(At(job, {"dependsOn"})).empty();
  };
  return kind == "RayJob" || At(spec, {"launcherCreationPolicy"}) == "WaitForWorkersReady" ||
         At(spec, {"startupPolicy", "startupPolicyOrder"}) == "InOrder" ||
         FindIf(AsArray(At(spec, {"replicatedJobs"})), depends) != nullptr;
}

}  // namespace

OwnerInfo ReadOwnerInfo(const json::value& pod) {
  return {ReadOwnerName(pod), ReadQueueLabels(pod),
          AsString(At(pod, {"metadata", "labels", names::kGroupName})),
          ParseNumber<std::int32_t>(
              Trim(AsString(At(pod, {"metadata", "annotations", names::kGroupSize}))))
              .value_or(0)};
}

Owner ReadOwner(std::string_view kind, const json::value& object) {
  Owner owner{.parent = ReadOwnerName(object), .labels = ReadQueueLabels(object)};
  if (!FindOwnerKind(kind)->can_be_suspended()) return owner;
  owner.created = ReadTime(At(object, {"metadata", "creationTimestamp"}));
  owner.has_later_jobs = HasLaterJobs(kind, At(object, {"spec"}));
  owner.suspended = IsSuspended(object);
  owner.awaits_queue = owner.suspended && !owner.labels.queue.empty() &&
                       owner.parent.kind.empty() &&
                       AsInteger(At(object, {"metadata", "generation"})).value_or(1) == 1;
  owner.suspended_by_us = !At(object, {"metadata", "annotations", names::kSuspendedFor}).is_null();
  for (const PodSet& set :
       PodSetsOf(kind, object, AsInteger(At(object, {"status", "succeeded"})).value_or(0))) {
    if (owner.has_later_jobs && set.name == "launcher") continue;
    owner.pods += set.count;
    if (MakesGpuPods(*set.pod_template)) owner.gpu_pods += set.count;
  }
  if (kind == "Job") owner.pods_done = JobWidth(At(object, {"spec"}), 0) - owner.pods;
  return owner;
}

OwnerName ReadOwnerName(const json::value& object) {
  const json::value& controller = ControllerOf(object);
  OwnerName owner{AsString(At(controller, {"kind"})), AsString(At(controller, {"name"}))};
  // Other projects have kinds of the same names, such as Volcano's Job.
  const std::string version = AsString(At(controller, {"apiVersion"}));
  if (const OwnerKind* const known = FindOwnerKind(owner.kind);
      known != nullptr && !version.empty() && version != known->api_version)
    owner.kind += " of " + version;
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
