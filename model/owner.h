// The objects that make pods.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/json.h"

namespace amvgpu {

// Within a namespace.
struct OwnerName {
  std::string kind;
  std::string name;

  auto operator<=>(const OwnerName&) const = default;
};

// The object's controller. For a Deployment's pod it is the Deployment, not the ReplicaSet between.
OwnerName ReadOwnerName(const json::value& object);

struct PodSet {
  std::string name;  // empty if it is the owner's only one
  std::int64_t count;
  const json::value* pod_template;  // within the owner
};

// The pods that the owner wants at one time; none for an unknown kind. `succeeded` counts a Job's
// pods that are done.
std::vector<PodSet> PodSetsOf(std::string_view kind, const json::value& owner,
                              std::int64_t succeeded);

bool IsSuspended(const json::value& owner);
bool HasEnded(const json::value& owner);

}  // namespace amvgpu
