// What is different for pods that get their devices through DRA.
#pragma once

#include <string>

#include "api/pod.h"
#include "daemon/allocation/grant_store.h"

namespace amvgpu {

// Names the pod's CDI devices and the folder of its files; empty unless the pod is by claim. It is
// the pod's UID, or one id for all pods with the same claims and booking. kubelet keeps the names
// of CDI devices for good, so this must follow from the pod alone, and may never change.
std::string ClaimIdOf(const Pod& pod);

// Whether other pods may have a copy of the grant.
inline bool SharesClaims(const Grant& grant) {
  return !grant.claim_id.empty() && grant.claim_id != grant.pod_uid;
}

// Null if there is none.
const Grant* FindByClaimId(const Grants& grants, const std::string& claim_id);

// The name of the ContainerGrant that the container uses, if it uses one.
const std::string& SliceNameOf(const Pod& pod, const Container& container);

// Whether the pod has had a sandbox, which kubelet creates only after it has prepared the claims.
bool HasRun(const Pod& pod);

// Whether the pod is by claim, and shows that it has had a grant.
bool WasPrepared(const Pod& pod);

// The grant, with the UID and container names under which StateLayout has its files. Those differ
// from the pod's own only if it shares its claims.
Grant WithFileNames(Grant grant);

// The grant, with `preloads_hook` left set only where all pods that share its claims have it.
Grant WithSharersPreloads(Grant grant, const Grants& grants);

// Also removes the shared files, if no other pod uses them.
Status RemoveGrant(const std::string& pod_uid, GrantStore::Access& access);

}  // namespace amvgpu
