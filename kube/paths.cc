#include "kube/paths.h"

#include <cstdlib>

#include "base/check.h"
#include "base/collections.h"
#include "base/text.h"
#include "kube/client.h"

namespace amvgpu::kube {
namespace {

struct Api {
  std::vector<std::string> versions;
  bool is_custom = false;
};

Api ApiOf(const std::string& kind) {
  const auto is_one_of = [&](std::initializer_list<const char*> kinds) {
    return Contains(kinds, kind);
  };
  if (is_one_of({"ConfigMap", "Event", "Namespace", "Node", "PersistentVolume",
                 "PersistentVolumeClaim", "Pod", "ResourceQuota", "Secret"}))
    return {{"v1"}};
  if (const OwnerKind* const owner = FindOwnerKind(kind))
    return {{owner->api_version}, !is_one_of({"Job", "CronJob", "Deployment", "StatefulSet"})};
  if (is_one_of({"ClusterRole", "ClusterRoleBinding", "RoleBinding"}))
    return {{"rbac.authorization.k8s.io/v1"}};
  if (is_one_of({"DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"}))
    return {{"resource.k8s.io/v1"}};
  if (kind == "Lease") return {{"coordination.k8s.io/v1"}};
  if (kind == "MutatingWebhookConfiguration") return {{"admissionregistration.k8s.io/v1"}};
  if (kind == "PodDisruptionBudget") return {{"policy/v1"}};
  if (kind == "StorageClass") return {{"storage.k8s.io/v1"}};
  if (kind == "PriorityClass") return {{"scheduling.k8s.io/v1"}};
  if (is_one_of({"Project", "ProjectReport", "UsageRecord"})) return {{"amvgpu.io/v1alpha1"}, true};
  // Kueue before 0.15 has only v1beta1. Later ones convert to it by a webhook, which may be down.
  if (kind == "LocalQueue" || kind == "Workload")
    return {{"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"}, true};
  if (is_one_of({"ClusterQueue", "Cohort", "ResourceFlavor", "WorkloadPriorityClass"}))
    return {{"kueue.x-k8s.io/v1beta2"}, true};
  AbortOnBug(fmt::format("an API path for kind {}", Quote(kind)), __FILE__, __LINE__);
}

}  // namespace

std::vector<std::string> CollectionPaths(const std::string& kind, const std::string& ns) {
  std::vector<std::string> paths = ApiOf(kind).versions;
  for (std::string& path : paths) {
    path = fmt::format("/{}/{}{}/{}{}", path == "v1" ? "api" : "apis", path,
                       ns.empty() ? "" : "/namespaces/" + Escape(ns), ToLower(kind),
                       kind.ends_with('s') ? "es" : "s");
  }
  return paths;
}

std::string CollectionPath(const std::string& kind, const std::string& ns) {
  return CollectionPaths(kind, ns).front();
}

std::string ObjectPath(const ObjectKey& key) {
  return CollectionPath(key.kind, key.ns) + "/" + Escape(key.name);
}

bool IsCustomKind(const std::string& kind) { return ApiOf(kind).is_custom; }

bool IsNotInstalled(const std::string& kind, const Status& status) {
  return status.code() == StatusCode::kNotFound && IsCustomKind(kind);
}

}  // namespace amvgpu::kube
