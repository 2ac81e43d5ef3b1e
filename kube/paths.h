// Where the API server keeps each kind. A kind that is not listed here is a programming error, and
// aborts: the API server's 404 for a wrong path would read as "there is none".
#pragma once

#include <string>
#include <vector>

#include "model/object_key.h"
#include "model/owner_kinds.h"

namespace amvgpu::kube {

// Across all namespaces, if `ns` is empty.
std::string CollectionPath(const std::string& kind, const std::string& ns = "");
std::string ObjectPath(const ObjectKey& key);

// The collection in each API version that we can read, with the preferred one first.
std::vector<std::string> CollectionPaths(const std::string& kind, const std::string& ns = "");

// Whether a CustomResourceDefinition provides the kind, so that a cluster may lack it.
bool IsCustomKind(const std::string& kind);

// Whether `status`, from a list of `kind`, means only that its definition is not installed.
bool IsNotInstalled(const std::string& kind, const Status& status);

}  // namespace amvgpu::kube
