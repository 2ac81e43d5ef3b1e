// Kubernetes' versions, and which may run together.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace amvgpu {

// Of Kubernetes 1.x.
struct KubeVersion {
  int minor = 0;
  int patch = 0;

  std::string Text() const { return fmt::format("v1.{}.{}", minor, patch); }
};

// From such as "v1.34.3", "1.34" or "v1.33.5-eks-113cf36".
std::optional<KubeVersion> ParseKubeVersion(std::string_view text);

// The name of the container in the coordinator's pod.
inline constexpr const char* kSchedulerContainer = "kube-scheduler";

// "" if the pod has no such container.
std::string SchedulerImageOf(const json::value& pod);

// `image` with another tag, and without its digest.
std::string WithTag(const std::string& image, const std::string& tag);

// Kubernetes allows kube-scheduler to be one minor version older than the API server, and no newer.
struct Skew {
  enum class Kind { kNone, kAtLimit, kUnsupported };

  Kind kind = Kind::kNone;  // also if either version cannot be read
  std::string description;
  std::string right_tag;

  std::string Fix() const;
};

Skew SkewBetween(const std::string& scheduler_image, const std::string& server_version);

}  // namespace amvgpu
