#include "console/live/snapshot.h"

#include "api/names.h"
#include "api/past_use.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "kube/paths.h"
#include "scheduler/cache/owner_chain.h"

namespace amvgpu::console {
namespace {

// They only refine a plan, so a user who may not list them still gets one.
constexpr std::array kOptionalKinds = {"PodDisruptionBudget", "PersistentVolumeClaim",
                                       "PersistentVolume", "StorageClass"};

Manifest ManifestOf(const std::string& kind, const json::value& object) {
  Manifest manifest{kind, object, fmt::format("the cluster's {} {}", kind, Quote(NameOf(object)))};
  manifest.object.as_object()["kind"] = kind;
  return manifest;
}

// A plan needs what holds room or waits for ours.
bool MattersToPlan(const std::string& kind, const json::value& object) {
  if (kind != "Pod") return true;
  const ClusterPod pod = ReadClusterPod(object);
  return !pod.finished() && (!pod.node.empty() || pod.gated || WantsDevices(pod));
}

// What else the scheduler reads, beside nodes, pods and the quotas that a view has.
std::vector<std::string> KindsOfRules(const Settings& settings) {
  std::vector<std::string> kinds = {"Namespace"};
  kinds.insert(kinds.end(), kOptionalKinds.begin(), kOptionalKinds.end());
  for (const OwnerKind& owner : kOwnerKinds) {
    if (ReadsOwnerKind(settings, owner.kind)) kinds.emplace_back(owner.kind);
  }
  if (settings.serves_kueue)
    kinds.insert(kinds.end(), {"ResourceFlavor", "Cohort", "ClusterQueue", "LocalQueue",
                               "WorkloadPriorityClass"});
  return kinds;
}

Status AddManifests(Session& session, const std::string& kind, const std::string& path,
                    std::vector<Manifest>& manifests) {
  const auto take = [&](const json::value& object) {
    if (MattersToPlan(kind, object)) manifests.push_back(ManifestOf(kind, object));
  };
  return session.client().List(path, take, kube::kWhileItProgresses).status();
}

void WarnOfMissingKind(const std::string& kind, const Status& status) {
  fmt::print(stderr, "warning: the plan leaves out {} objects: {}\n", kind, Message(status));
}

}  // namespace

std::vector<Manifest> ListRules(Session& session, const Settings& settings) {
  std::vector<Manifest> manifests;
  for (const std::string& kind : KindsOfRules(settings))
    AddManifests(session, kind, kube::CollectionPath(kind), manifests).IgnoreError();
  for (const FurtherOwnerKind& owner : settings.owner_kinds)
    AddManifests(session, owner.Name(), owner.CollectionPath(), manifests).IgnoreError();
  return manifests;
}

StatusOr<std::vector<Manifest>> TakeSnapshot(Session& session, const Settings& settings) {
  std::vector<std::string> kinds = KindsOfRules(settings);
  kinds.insert(kinds.begin() + 1, {"Node", "PriorityClass", "ResourceQuota", "Project", "Pod"});
  if (settings.delivery == Delivery::kDra)
    kinds.insert(kinds.end(), kClaimKinds.begin(), kClaimKinds.end());

  std::vector<Manifest> manifests;
  for (const std::string& kind : kinds) {
    const Status status = AddManifests(session, kind, kube::CollectionPath(kind), manifests);
    if (status.ok() || kube::IsNotInstalled(kind, status)) continue;
    if (status.code() == StatusCode::kPermissionDenied && Contains(kOptionalKinds, kind)) continue;
    if (FindOwnerKind(kind) == nullptr || !kube::IsCustomKind(kind))
      return WithContext(status, "this must list the whole cluster");
    WarnOfMissingKind(kind, status);
  }
  for (const FurtherOwnerKind& owner : settings.owner_kinds) {
    const Status status = AddManifests(session, owner.Name(), owner.CollectionPath(), manifests);
    if (!status.ok() && status.code() != StatusCode::kNotFound)
      WarnOfMissingKind(owner.kind, status);
  }
  if (settings.half_life_seconds > 0) {
    const StatusOr<json::value> past_use = session.client().Get(
        kube::ObjectPath({"ConfigMap", settings.own_namespace, kPastUseName}), kube::Soon());
    if (past_use.ok()) manifests.push_back(ManifestOf("ConfigMap", *past_use));
  }
  return manifests;
}

}  // namespace amvgpu::console
