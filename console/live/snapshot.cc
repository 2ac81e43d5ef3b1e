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

struct Collection {
  std::string kind;
  std::string path = kube::CollectionPath(kind);
  bool is_custom_owner = false;
};

// What else the scheduler reads, beside nodes, pods and the quotas that a view has.
std::vector<Collection> CollectionsOfRules(const Settings& settings) {
  std::vector<Collection> collections = {{"Namespace"}};
  for (const char* kind : kOptionalKinds) collections.push_back({kind});
  for (const OwnerKind& owner : kOwnerKinds) {
    if (ReadsOwnerKind(settings, owner.kind))
      collections.push_back(
          {.kind = owner.kind, .is_custom_owner = kube::IsCustomKind(owner.kind)});
  }
  for (const FurtherOwnerKind& owner : settings.owner_kinds)
    collections.push_back({owner.Name(), owner.CollectionPath(), /*is_custom_owner=*/true});
  if (settings.serves_kueue)
    collections.insert(collections.end(), {{"ResourceFlavor"},
                                           {"Cohort"},
                                           {"ClusterQueue"},
                                           {"LocalQueue"},
                                           {"WorkloadPriorityClass"}});
  return collections;
}

Status AddManifests(Session& session, const Collection& collection,
                    std::vector<Manifest>& manifests) {
  const auto take = [&](const json::value& object) {
    if (MattersToPlan(collection.kind, object))
      manifests.push_back(ManifestOf(collection.kind, object));
  };
  return session.client().List(collection.path, take, kube::kWhileItProgresses).status();
}

}  // namespace

std::vector<Manifest> ListRules(Session& session, const Settings& settings) {
  std::vector<Manifest> manifests;
  for (const Collection& collection : CollectionsOfRules(settings))
    AddManifests(session, collection, manifests).IgnoreError();
  return manifests;
}

StatusOr<std::vector<Manifest>> TakeSnapshot(Session& session, const Settings& settings) {
  std::vector<Collection> collections = CollectionsOfRules(settings);
  collections.insert(collections.begin() + 1,
                     {{"Node"}, {"PriorityClass"}, {"ResourceQuota"}, {"Project"}, {"Pod"}});
  for (const char* kind : kClaimKinds) {
    if (settings.delivery == Delivery::kDra) collections.push_back({kind});
  }

  std::vector<Manifest> manifests;
  for (const Collection& collection : collections) {
    const std::string& kind = collection.kind;
    const Status status = AddManifests(session, collection, manifests);
    if (status.ok()) continue;
    if (collection.is_custom_owner) {
      if (status.code() != StatusCode::kNotFound)
        fmt::print(stderr, "warning: the plan leaves out {} objects: {}\n", kind, Message(status));
    } else if (!kube::IsNotInstalled(kind, status) &&
               (status.code() != StatusCode::kPermissionDenied ||
                !Contains(kOptionalKinds, kind))) {
      return WithContext(status, "this must list the whole cluster");
    }
  }
  if (settings.half_life_seconds > 0) {
    const StatusOr<json::value> past_use = session.client().Get(
        kube::ObjectPath({"ConfigMap", settings.own_namespace, kPastUseName}), kube::Soon());
    if (past_use.ok()) manifests.push_back(ManifestOf("ConfigMap", *past_use));
  }
  return manifests;
}

}  // namespace amvgpu::console
