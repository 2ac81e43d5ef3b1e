#include "coordinator/claims/claim_writer.h"

#include "api/metadata.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

Status AllocateClaim(kube::Client& client, const ClaimStore& store, const Pod& pod,
                     const ClaimAllocation& wanted, const ClaimSharing& sharing,
                     Deadline deadline) {
  const ObjectKey key{"ResourceClaim", pod.name.ns, wanted.claim};
  const std::string path = kube::ObjectPath(key);
  StatusOr<json::value> claim =
      wanted.to_create
          ? client.Post(kube::CollectionPath(key.kind, key.ns), *wanted.to_create, deadline)
          : store.Get(key, deadline);
  // The watch's copy is good for a write, which the server checks, but not for a conclusion.
  bool is_current = wanted.to_create.has_value();
  while (Clock::now() < deadline) {
    if (claim.status().code() == StatusCode::kAborted) claim = client.Get(path, deadline);
    RETURN_IF_ERROR(claim.status());
    if (wanted.to_create && AsString(At(ControllerOf(*claim), {"uid"})) != pod.uid)
      return Invalid("it belongs to another pod; create this pod again");
    const StatusOr<std::optional<ClaimWrite>> next =
        NextClaimWrite(*claim, pod, wanted.allocation, sharing);
    const std::optional<ClaimWrite> write = next.value_or(std::nullopt);
    if (!write && is_current) return next.status();
    claim = write ? client.Put(path + (write->is_status ? "/status" : ""), write->object, deadline)
                  : client.Get(path, deadline);
    // The server calls the spec changed if the author's opaque parameters had spaces, which no JSON
    // client can read back. The claim then does without the finalizer, and its next pod clears it.
    if (write && !write->is_status && claim.status().code() == StatusCode::kInvalidArgument)
      claim = write->object;
    is_current = true;
  }
  return Unavailable("the API server has not stored it in time");
}

}  // namespace

Status AllocateClaims(kube::Client& client, const ClaimStore& store, const Pod& pod,
                      const std::vector<ClaimAllocation>& claims, const ClaimSharing& sharing,
                      Deadline deadline) {
  for (const ClaimAllocation& claim : claims)
    RETURN_IF_ERROR(WithContext(AllocateClaim(client, store, pod, claim, sharing, deadline),
                                "cannot allocate ResourceClaim " + claim.claim));
  return OkStatus();
}

}  // namespace amvgpu
