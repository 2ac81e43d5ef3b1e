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

// In a list such as "1,3-5".
std::int64_t CountIndexes(const std::string& list) {
  std::int64_t count = 0;
  for (const std::string& item : SplitList(list)) {
    const std::vector<std::string_view> bounds = Split(item, '-');
    const auto first = ParseNumber<std::int32_t>(bounds.front());
    const auto last = ParseNumber<std::int32_t>(bounds.back());
    if (first && last && *first <= *last) count += std::int64_t{*last} - *first + 1;
  }
  return count;
}

// How many pods the Job controller keeps in being. `given_up` indexes are never tried again.
std::int64_t JobWidth(const json::value& spec, std::int64_t succeeded = 0,
                      std::int64_t given_up = 0) {
  // Without completions, the first success ends the making of pods.
  if (At(spec, {"completions"}).is_null()) return succeeded > 0 ? 0 : CountAt(spec, "parallelism");
  return std::clamp<std::int64_t>(CountAt(spec, "completions") - succeeded - given_up, 0,
                                  CountAt(spec, "parallelism"));
}

// Its outcome is settled, and it only waits for its last pods to stop.
bool IsWindingUp(const json::value& job) {
  return At(FindCondition(job, "FailureTarget"), {"status"}) == "True" ||
         At(FindCondition(job, "SuccessCriteriaMet"), {"status"}) == "True";
}

// The Job controller lists a success as uncounted first, and already makes no pod for it.
std::int64_t CountSuccesses(const json::value& job) {
  return std::clamp<std::int64_t>(AsInteger(At(job, {"status", "succeeded"})).value_or(0), 0,
                                  kBoundless) +
         std::ssize(AsArray(At(job, {"status", "uncountedTerminatedPods", "succeeded"})));
}

OwnerName ReadTopOwner(const json::value& pod) {
  for (const auto& [label, kind] :
       {std::pair{"leaderworkerset.sigs.k8s.io/name", "LeaderWorkerSet"},
        {"sparkoperator.k8s.io/app-name", "SparkApplication"}}) {
    if (std::string name = AsString(At(pod, {"metadata", "labels", label})); !name.empty())
      return {kind, std::move(name)};
  }
  return {};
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

bool MakesGpuPods(const json::value& pod_template) {
  return FindIf(ReadPod(pod_template).containers, [](const Container& container) {
           const StatusOr<Request> request = ReadRequest(container);
           return !container.claims.empty() ||
                  (request.ok() && (request->devices > 0 || request->has_size()));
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
  const json::value& annotations = At(pod, {"metadata", "annotations"});
  std::string group = AsString(At(annotations, {names::kGroupName}));
  if (group.empty()) group = AsString(At(pod, {"metadata", "labels", names::kGroupName}));
  return {
      ReadOwnerName(pod), ReadWorkloadOptions(pod), std::move(group),
      ParseNumber<std::int32_t>(Trim(AsString(At(annotations, {names::kGroupSize})))).value_or(0),
      ReadTopOwner(pod)};
}

Owner ReadOwner(std::string_view kind, const json::value& object) {
  const json::value& spec = At(object, {"spec"});
  const json::value& annotations = At(object, {"metadata", "annotations"});
  const OwnerKind* const known = FindOwnerKind(kind);
  Owner owner{.parent = ReadOwnerName(object),
              .options = ReadWorkloadOptions(object),
              .suspended = IsSuspended(object)};
  if (known == nullptr) return owner;
  owner.created = ReadTime(At(object, {"metadata", "creationTimestamp"}));
  owner.has_later_jobs = HasLaterJobs(kind, spec);
  owner.awaits_queue = known->can_be_suspended() && owner.suspended &&
                       !owner.options.queue.empty() &&
                       AsInteger(At(object, {"metadata", "generation"})).value_or(1) == 1;
  owner.suspended_by_us =
      known->can_be_suspended() && !At(annotations, {names::kSuspendedFor}).is_null();
  owner.executed =
      ParseNumber<std::uint32_t>(AsString(At(annotations, {names::kExecutedSeconds}))).value_or(0);
  for (const PodSet& set : PodSetsOf(kind, object, CountSuccesses(object))) {
    if (owner.has_later_jobs && set.name == "launcher") continue;
    owner.pods += set.count;
    if (MakesGpuPods(*set.pod_template)) owner.gpu_pods += set.count;
  }
  if (kind != "Job") return owner;
  owner.pods_done = JobWidth(spec) - owner.pods;
  owner.is_sweep = !At(spec, {"completions"}).is_null() &&
                   CountAt(spec, "completions") > CountAt(spec, "parallelism");
  return owner;
}

OwnerName ReadOwnerName(const json::value& object) {
  const json::value& controller = ControllerOf(object);
  OwnerName owner{
      OwnerKindName(AsString(At(controller, {"kind"})), AsString(At(controller, {"apiVersion"}))),
      AsString(At(controller, {"name"}))};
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
  if (kind == "Job") {
    const std::int64_t given_up = CountIndexes(AsText(At(owner, {"status", "failedIndexes"})));
    return {{"", IsWindingUp(owner) ? 0 : JobWidth(spec, succeeded, given_up),
             &At(spec, {"template"})}};
  }
  if (kind == "RayCluster") return RaySets(spec);
  if (kind == "RayJob") return RaySets(At(spec, {"rayClusterSpec"}));
  std::vector<PodSet> sets;
  if (!IsGangKind(kind)) return sets;
  for (const json::value& job : AsArray(At(spec, {"replicatedJobs"}))) {
    const json::value& job_spec = At(job, {"template", "spec"});
    sets.push_back({AsString(At(job, {"name"})), CountAt(job, "replicas") * JobWidth(job_spec),
                    &At(job_spec, {"template"})});
  }
  for (const char* roles : {"pytorchReplicaSpecs", "tfReplicaSpecs", "mpiReplicaSpecs",
                            "jaxReplicaSpecs", "paddleReplicaSpecs", "xgbReplicaSpecs"}) {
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
