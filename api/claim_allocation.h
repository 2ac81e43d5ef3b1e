// What is written into a pod's ResourceClaims. It mirrors the pod's booking, which alone decides
// what the node hands out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"
#include "base/json.h"
#include "model/allocation.h"

namespace amvgpu {

struct ClaimAllocation {
  std::string claim;                      // empty while it has not been made from its template
  std::optional<json::object> to_create;  // for a container's limits
  json::object allocation;
};

// One for each claim of the pod that is for our driver. `devices` are those of `node`.
std::vector<ClaimAllocation> AllocationsOfClaims(const Pod& pod, const Allocations& booking,
                                                 const std::string& node,
                                                 const std::vector<Device>& devices);

// The same before the pod has a node, for one that kube-scheduler's own allocator looks at. These
// name no real device and suit every node, so that allocator leaves them alone.
std::vector<ClaimAllocation> PlaceholdersForClaims(const Pod& pod);

// The next write that brings a claim closer to being allocated and reserved for the pod.
struct ClaimWrite {
  json::value object;
  bool is_status = false;
};

// Which other pods may hold a pod's claim as well.
struct ClaimSharing {
  bool takes_any_allocation = false;   // the pod shares the booking of those that hold it
  std::vector<std::string> followers;  // the UIDs of the pods that share this one's, or will
};

// Nothing once it is. kUnavailable if other pods hold the claim with other devices, or it is being
// deleted.
StatusOr<std::optional<ClaimWrite>> NextClaimWrite(json::value claim, const Pod& pod,
                                                   const json::object& allocation,
                                                   const ClaimSharing& sharing);

}  // namespace amvgpu
