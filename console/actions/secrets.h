// Secrets and S3 settings that are assigned to a project. Each is a Secret in its namespace, copied
// from an existing one. No function here returns a value of one.
#pragma once

#include "kube/client.h"

namespace amvgpu::console {

// Each has a name, a kind ("secret" or "bucket"), its source, its keys and a bucket's settings. Its
// `state` compares it with its source: Current, Changed, SourceGone, or Unknown if that is hidden.
StatusOr<json::array> ListSecrets(kube::Client& client, const std::string& project);

// `source` is "namespace/name". An empty `name` keeps the source's. Doing it again renews the copy.
StatusOr<std::string> AssignSecret(kube::Client& client, const std::string& project,
                                   const std::string& source, const std::string& name);

struct Bucket {
  std::string name;
  std::string endpoint;
  std::string region;
  std::string credentials;  // "namespace/name" of a Secret; empty for none
};
StatusOr<std::string> AssignBucket(kube::Client& client, const std::string& project,
                                   const Bucket& bucket);

// Renews the copy of this name, or with none each that differs from its source.
StatusOr<std::string> RefreshSecrets(kube::Client& client, const std::string& project,
                                     const std::string& name);

// Only one that was assigned.
StatusOr<std::string> RemoveSecret(kube::Client& client, const std::string& project,
                                   const std::string& name);

}  // namespace amvgpu::console
