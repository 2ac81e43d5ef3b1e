// What a pod's own ResourceClaims ask of our driver. The coordinator reads the claims once, and
// writes this into amvgpu.io/claim-requests, so that everyone else needs only the pod.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/units.h"

namespace amvgpu {

inline constexpr int kMaxDevicesPerClaim = 32;  // the API server's limit

struct ClaimRequest {
  std::string claim;  // as the pod names it
  std::string name;
  // Containers that name the same requests share one slice. It goes by the name of this one.
  std::string container;
  int count = 1;
  std::optional<MiB> memory;
  std::optional<Cus> cus;
  std::optional<Percent> cores;
  std::vector<std::string> selectors;  // in CEL

  bool operator==(const ClaimRequest&) const = default;
};

struct ClaimConstraint {
  std::string claim;
  std::vector<std::string> requests;  // empty: all of the claim's
  std::string attribute;              // with its domain
  bool distinct = false;              // or else it must match

  bool operator==(const ClaimConstraint&) const = default;
};

struct ClaimRequests {
  std::vector<ClaimRequest> requests;
  std::vector<ClaimConstraint> constraints;

  bool operator==(const ClaimRequests&) const = default;
};

// JSON, with a format version.
std::string EncodeClaimRequests(const ClaimRequests& claims);
StatusOr<ClaimRequests> DecodeClaimRequests(std::string_view text);

}  // namespace amvgpu
