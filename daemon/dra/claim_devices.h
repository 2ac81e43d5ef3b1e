// kubelet names only a claim. This finds its pod, and what kubelet must be told of it.
#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "daemon/allocation/grant.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

struct ClaimName {
  std::string ns;
  std::string name;
};

// The pod that kubelet is most likely to be starting, of those that use the claim and have not
// ended. Null if there is none.
const Pod* FindClaimUser(const ClaimName& claim, const std::vector<Pod>& pods);

// Whether the claim was made for this very pod. Any other claim may have gone to a newer pod that
// the watch has not shown yet.
bool IsMadeFor(const ClaimName& claim, const Pod& pod);

struct PreparedDevice {
  std::string request;
  std::string name;    // as in the node's ResourceSlices
  std::string cdi_id;  // of the slice that it belongs to

  bool operator==(const PreparedDevice&) const = default;
};

using PreparedDevices = std::vector<PreparedDevice>;

// Fails if the pod's booking has nothing for the claim.
StatusOr<PreparedDevices> DevicesOfClaim(const ClaimName& claim, const Pod& pod, const Grant& grant,
                                         const Inventory& inventory);

}  // namespace amvgpu
