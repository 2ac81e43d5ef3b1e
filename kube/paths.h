// Where the API server keeps each kind.
#pragma once

#include <string>

#include "model/owner.h"

namespace amvgpu::kube {

// Across all namespaces, if `ns` is empty.
std::string CollectionPath(const std::string& kind, const std::string& ns = "",
                           const char* kueue_version = "v1beta2");
std::string ObjectPath(const ObjectKey& key);

}  // namespace amvgpu::kube
