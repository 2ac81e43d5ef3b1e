#include "kube/paths.h"

#include "base/collections.h"
#include "base/text.h"
#include "kube/client.h"

namespace amvgpu::kube {
namespace {

std::string ApiOf(const std::string& kind, const char* kueue_version) {
  if (Contains(std::array{"Event", "Namespace", "Node", "Pod", "ResourceQuota", "Secret"}, kind))
    return "/api/v1";
  if (const OwnerKind* const owner = FindOwnerKind(kind))
    return fmt::format("/apis/{}", owner->api_version);
  if (kind == "Project") return "/apis/amvgpu.io/v1alpha1";
  if (kind == "PriorityClass") return "/apis/scheduling.k8s.io/v1";
  if (kind.find("Role") != std::string::npos) return "/apis/rbac.authorization.k8s.io/v1";
  return fmt::format("/apis/kueue.x-k8s.io/{}", kueue_version);
}

}  // namespace

std::string CollectionPath(const std::string& kind, const std::string& ns,
                           const char* kueue_version) {
  return fmt::format("{}{}/{}{}", ApiOf(kind, kueue_version),
                     ns.empty() ? "" : "/namespaces/" + Escape(ns), ToLower(kind),
                     kind.ends_with('s') ? "es" : "s");
}

std::string ObjectPath(const ObjectKey& key) {
  return CollectionPath(key.kind, key.ns) + "/" + Escape(key.name);
}

}  // namespace amvgpu::kube
