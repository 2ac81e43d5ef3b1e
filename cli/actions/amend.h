#pragma once

#include <thread>

#include "kube/client.h"

namespace amvgpu::cli {

// Reads an object, and applies the merge patch that `patch_for` makes of it. If someone else writes
// in between, it starts again.
inline Status Amend(kube::Client& client, const std::string& path,
                    const std::function<StatusOr<json::object>(const json::value&)>& patch_for) {
  constexpr int kTries = 10;
  Status status;
  for (int i = 0; i < kTries && (i == 0 || status.code() == StatusCode::kAborted); ++i) {
    ASSIGN_OR_RETURN(const json::value object, client.Get(path, kube::Soon()));
    ASSIGN_OR_RETURN(json::object patch, patch_for(object));
    patch.emplace("metadata", json::object()).first->value().as_object()["resourceVersion"] =
        At(object, {"metadata", "resourceVersion"});
    status = client.MergePatch(path, patch, kube::Soon()).status();
  }
  return status;
}

}  // namespace amvgpu::cli
