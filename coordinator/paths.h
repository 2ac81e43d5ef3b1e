// Where the API server keeps the kinds of the catalog.
#pragma once

#include <string>

#include "base/text.h"
#include "kube/client.h"
#include "model/owner.h"

namespace amvgpu {

// Across all namespaces, if `ns` is empty.
inline std::string CollectionPath(const std::string& kind, const std::string& ns = "",
                                  const char* kueue_version = "v1beta2") {
  if (kind == "Namespace") return "/api/v1/namespaces";
  const OwnerKind* const owner = FindOwnerKind(kind);
  const std::string version = owner != nullptr    ? owner->api_version
                              : kind == "Project" ? "amvgpu.io/v1alpha1"
                                                  : fmt::format("kueue.x-k8s.io/{}", kueue_version);
  return fmt::format("/apis/{}{}/{}{}", version,
                     ns.empty() ? "" : "/namespaces/" + kube::Escape(ns), ToLower(kind),
                     kind.ends_with('s') ? "es" : "s");
}

inline std::string ObjectPath(const ObjectKey& key) {
  return CollectionPath(key.kind, key.ns) + "/" + kube::Escape(key.name);
}

}  // namespace amvgpu
