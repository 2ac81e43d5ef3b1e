#include "daemon/dra/claim_devices.h"

#include <tuple>

#include "api/booking.h"
#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "daemon/dra/cdi_specs.h"
#include "model/attributes.h"

namespace amvgpu {
namespace {

// The claim's request that the entry of Pod::containers stands for; "" if there is none.
std::string RequestIn(const ClaimName& claim, const Pod& pod, const Container& entry) {
  for (const PodClaim& named : pod.claims) {
    if (named.claim != claim.name) continue;
    if (entry.request && entry.request->claim == named.name) return entry.request->name;
    if (entry.by_claim && IsClaimForLimits(named) &&
        FindBy(entry.claims, &ClaimUse::claim, named.name) != nullptr)
      return names::kRequestForLimits;
  }
  return "";
}

// A shared grant has another pod's names, if that pod groups the requests differently.
const ContainerGrant* SliceWith(const Grant& grant, const std::string& name,
                                const std::string& card) {
  const ContainerGrant* found = nullptr;
  for (const ContainerGrant& slice : grant.containers) {
    if (FindBy(slice.cards, &DeviceGrant::id, card) != nullptr &&
        (found == nullptr || slice.name == name))
      found = &slice;
  }
  return found;
}

}  // namespace

const Pod* FindClaimUser(const ClaimName& claim, const std::vector<Pod>& pods) {
  const auto rank = [](const Pod& pod) {
    return std::tuple(!pod.deleting, pod.annotations.contains(names::kAllocated), !pod.has_sandbox);
  };
  const Pod* user = nullptr;
  for (const Pod& pod : pods) {
    if (pod.name.ns == claim.ns && IsByClaim(pod) && !pod.finished() &&
        FindBy(pod.claims, &PodClaim::claim, claim.name) != nullptr &&
        (user == nullptr || rank(pod) > rank(*user)))
      user = &pod;
  }
  return user;
}

bool IsMadeFor(const ClaimName& claim, const Pod& pod) {
  const PodClaim* const named = FindBy(pod.claims, &PodClaim::claim, claim.name);
  return named != nullptr && (IsClaimForLimits(*named) || !named->template_name.empty());
}

StatusOr<PreparedDevices> DevicesOfClaim(const ClaimName& claim, const Pod& pod, const Grant& grant,
                                         const Inventory& inventory) {
  ASSIGN_OR_RETURN(const Allocations allocations, ReadAllocations(pod));
  PreparedDevices devices;
  for (size_t i = 0; i < allocations.size(); ++i) {
    const std::string request = RequestIn(claim, pod, pod.containers[i]);
    if (request.empty()) continue;
    for (const DeviceShare& share : allocations[i].shares) {
      const OfferedDevice* const device = FindById(inventory, share.id);
      const ContainerGrant* const slice = SliceWith(grant, pod.containers[i].name, share.id);
      if (device == nullptr || slice == nullptr)
        return Unavailable("GPU {} is booked for the pod, but is not among its devices", share.id);
      devices.push_back({request, DraNameOf(device->info),
                         ClaimCdiId(grant.claim_id, slice - grant.containers.data())});
    }
  }
  if (!devices.empty()) return devices;
  return WithReason(Invalid("amvgpu's scheduler has booked no GPU for claim {} of pod {}; create "
                            "the pod again",
                            claim.name, pod.name.Text()),
                    reasons::kNotBooked);
}

}  // namespace amvgpu
