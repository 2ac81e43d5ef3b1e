// The few fields of Kubernetes objects that we use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/claim_requests.h"
#include "model/object_key.h"
#include "model/peak.h"

namespace boost::json {
class value;  // NOLINT(readability-identifier-naming)
}  // namespace boost::json

namespace amvgpu {

// An entry of a pod's spec.resourceClaims.
struct PodClaim {
  std::string name;
  std::string claim;  // the ResourceClaim's name; empty until one has been made from the template
  std::string template_name;

  bool operator==(const PodClaim&) const = default;
};

// An entry of a container's resources.claims.
struct ClaimUse {
  std::string claim;    // a PodClaim's name
  std::string request;  // empty: all of its requests

  bool operator==(const ClaimUse&) const = default;
};

// Of limits, labels and annotations, only the keys under amd.com/, hami.io/ and amvgpu.io/ are
// kept.
struct Container {
  std::string name;
  Role role = Role::kApp;
  StringMap limits;
  bool privileged = false;
  bool non_root = false;                          // as far as the pod's spec says
  std::vector<std::int64_t> groups;               // the same
  std::string runtime_id;                         // once it has been created
  std::vector<std::string> limits_in_annotation;  // of `limits`, from names::kInitSizes
  std::vector<ClaimUse> claims;
  // Its limit amvgpu.io/gpu is read as amd.com/gpu, and one of its `claims` delivers that.
  bool by_claim = false;
  // Set in an entry that stands for one request of the pod's own claims, and is no container. Such
  // entries come last. They have the name of the request's container, and its sizes as limits.
  std::optional<ClaimRequest> request;
  bool running = false;
  bool has_ended = false;      // and is not being started again at this moment
  std::string waiting_reason;  // such as CreateContainerConfigError
  std::string waiting_message;
  bool preloads_hook = false;  // its own `env` has an LD_PRELOAD that names the hook

  bool operator==(const Container&) const = default;
};

struct Pod {
  std::string uid;
  PodName name;
  StringMap annotations;
  StringMap labels;
  std::vector<Container> containers;  // init containers first, as kubelet admits them
  std::string node;
  std::string scheduler;
  bool has_controller = false;
  bool is_mirror = false;
  std::vector<PodClaim> claims;
  std::vector<ClaimConstraint> constraints;

  std::string phase;
  std::string reason;
  bool has_start_time = false;
  bool init_done = false;  // every init container has succeeded
  bool deleting = false;
  bool has_sandbox = false;  // so kubelet has prepared its claims
  bool ready = false;

  bool operator==(const Pod&) const = default;

  // kubelet sets these phases only once the containers have stopped.
  bool finished() const { return phase == "Succeeded" || phase == "Failed"; }
};

// Replaces the entries that stand for requests of claims.
void SetClaimRequests(Pod& pod, ClaimRequests claims);

// Whether our DRA driver delivers its devices, and not the device plugin.
bool IsByClaim(const Pod& pod);

// Whether its author has written claims for our driver, whose sizes cannot change.
bool HasOwnClaims(const Pod& pod);

// The entry of spec.resourceClaims that the webhook adds for a container's limits.
std::string ClaimNameFor(size_t container);
bool IsClaimForLimits(const PodClaim& claim);

// The first claim that, as far as the pod tells, is not for our driver. Null if there is none.
const PodClaim* FindForeignClaim(const Pod& pod);

// The same for pods of one namespace that name the same ResourceClaims, and have no other GPU.
// They share one booking. Empty for a pod that cannot share.
std::string SharedClaimsOf(const Pod& pod);

// Whether the container gets the devices of `entry`, which stands for a request of a claim.
bool UsesRequest(const Container& container, const Container& entry);

struct Node {
  std::string uid;
  std::string name;
  std::string version;
  StringMap annotations;
  StringMap allocatable;
};

Role RoleOfInitContainer(const boost::json::value& container);
Pod ReadPod(const boost::json::value& object);
Node ReadNode(const boost::json::value& object);

}  // namespace amvgpu
