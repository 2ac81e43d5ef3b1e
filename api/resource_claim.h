// Reads ResourceClaims, their templates and DeviceClasses.
#pragma once

#include <functional>
#include <string>

#include "api/claim_requests.h"
#include "api/pod.h"
#include "base/json.h"

namespace amvgpu {

// Finds a ResourceClaim or ResourceClaimTemplate of the pod's namespace, or a DeviceClass. Null if
// there is none. What it returns must last as long as it does.
using ClaimLookup =
    std::function<const json::value*(const std::string& kind, const std::string& name)>;

struct ResolvedClaims {
  ClaimRequests ours;
  bool has_foreign = false;  // some claim is for another driver
};

// What the claims of the pod's author ask for. kNotFound names an object that does not exist yet,
// and kInvalidArgument a form that we do not support.
StatusOr<ResolvedClaims> ResolveClaims(const Pod& pod, const ClaimLookup& lookup);

// The value of amvgpu.io/capacity-requests for a claim or template, or "" if it gives no capacity.
// Where the feature gate DRAConsumableCapacity is off, the API server drops those fields after
// admission, and the claim would then take a whole card.
std::string EncodeCapacityRequests(const json::value& claim_or_template);

}  // namespace amvgpu
