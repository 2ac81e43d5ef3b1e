// All that a pod needs of a node.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "api/cluster_objects.h"
#include "api/move.h"
#include "api/requests.h"

namespace amvgpu {

struct PodRequirements {
  GpuRequests gpus;
  std::string validation_error;  // why the pod can never be placed as it is written
  std::int64_t slots = 0;        // the amd.com/gpu that kubelet counts
  Resources requests;
  ResourceList resources;
  QuotaScope quota_scope;
  NodeRules rules;
  SoftConstraints soft_constraints;
  bool by_claim = false;      // so its node must serve claims
  std::string shared_claims;  // see SharedClaimsOf
  std::string pinned_node;    // the only one that it may use
  // Of a pod that joins the booking of another, and is pinned to its node: what it would need
  // alone.
  std::shared_ptr<const PodRequirements> own;

  bool operator==(const PodRequirements&) const = default;
  bool wants_devices() const { return slots > 0; }
  // Also if it shares the devices of another pod.
  bool uses_devices() const { return wants_devices() || own != nullptr; }
};

// The booking of a pod that names the same ResourceClaims, by the containers of the pod with these
// requirements. Empty if it is not for the same requests.
Allocations AlignBooking(const Allocations& booking, const PodRequirements& requirements);

PodRequirements PinnedTo(const MoveTarget& target, PodRequirements requirements);

// Of a pod with amd.com/gpu in its limits, the API server counts the devices itself.
ResourceQuotaLimit LimitThatWeKeep(ResourceQuotaLimit limit, bool by_claim);

PodRequirements ReadRequirements(const ClusterPod& pod, const PlacementDefaults& defaults);

// What a pod with these requirements takes where it is placed.
struct Footprint {
  struct OnDevice {
    size_t device;  // a position in its node's devices
    DeviceUsage usage;

    bool operator==(const OnDevice&) const = default;
  };

  std::vector<OnDevice> devices;
  ResourceQuotaUse use;

  bool operator==(const Footprint&) const = default;
};

Footprint FootprintOf(const PodRequirements& requirements, const Allocations& allocations,
                      const std::vector<Device>& devices, bool init_done);

// Gives equal requirements one address. That saves memory, and lets one pod's answer stand for its
// equals.
class RequirementsPool {
 public:
  std::shared_ptr<const PodRequirements> Intern(PodRequirements requirements);
  void ForgetUnused();

 private:
  std::unordered_multimap<size_t, std::shared_ptr<const PodRequirements>> entries_;
};

}  // namespace amvgpu
