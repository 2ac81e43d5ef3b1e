#include "daemon/allocation/claims.h"

#include <algorithm>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "api/booking.h"
#include "api/names.h"
#include "base/collections.h"

namespace amvgpu {

std::string ClaimIdOf(const Pod& pod) {
  if (!IsByClaim(pod)) return "";
  std::string shared = SharedClaimsOf(pod);
  if (shared.empty()) return pod.uid;
  // Not the annotation's text, which has an empty list for each of the pod's containers.
  for (const Allocation& allocation : ReadAllocations(pod).value_or(Allocations())) {
    for (const DeviceShare& share : allocation.shares)
      shared += fmt::format("{},{},{}:", share.id, share.memory.count, share.cus.count);
  }
  const boost::uuids::name_generator_sha1 uuid_of(boost::uuids::ns::url());
  return "claims-" + boost::uuids::to_string(uuid_of(shared));
}

const Grant* FindByClaimId(const Grants& grants, const std::string& claim_id) {
  for (const auto& [uid, grant] : grants) {
    if (grant.claim_id == claim_id) return &grant;
  }
  return nullptr;
}

const std::string& SliceNameOf(const Pod& pod, const Container& container) {
  for (const Container& entry : pod.containers) {
    if (UsesRequest(container, entry)) return entry.name;
  }
  return container.name;
}

bool HasRun(const Pod& pod) {
  return pod.has_sandbox || std::ranges::any_of(pod.containers, [](const Container& it) {
           return !it.runtime_id.empty();
         });
}

bool WasPrepared(const Pod& pod) {
  return IsByClaim(pod) && (HasRun(pod) || pod.annotations.contains(names::kEnforcedBy));
}

Grant WithFileNames(Grant grant) {
  if (!SharesClaims(grant)) return grant;
  grant.pod_uid = grant.claim_id;
  for (size_t i = 0; i < grant.containers.size(); ++i)
    grant.containers[i].name = fmt::format("slice-{}", i);
  return grant;
}

Grant WithSharersPreloads(Grant grant, const Grants& grants) {
  if (!SharesClaims(grant)) return grant;
  for (const auto& [uid, other] : grants) {
    if (other.claim_id != grant.claim_id) continue;
    for (size_t i = 0; i < grant.containers.size(); ++i) {
      if (i >= other.containers.size() || !other.containers[i].preloads_hook)
        grant.containers[i].preloads_hook = false;
    }
  }
  return grant;
}

Status RemoveGrant(const std::string& pod_uid, GrantStore::Access& access) {
  const Grant* const grant = Find(access.grants(), pod_uid);
  const std::string shared = grant != nullptr && SharesClaims(*grant) ? grant->claim_id : "";
  RETURN_IF_ERROR(access.Remove(pod_uid));
  if (shared.empty() || FindByClaimId(access.grants(), shared) != nullptr) return OkStatus();
  return access.Remove(shared);
}

}  // namespace amvgpu
