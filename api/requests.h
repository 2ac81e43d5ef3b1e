// Reads what a pod's limits, claims and annotations ask for.
#pragma once

#include "api/pod.h"
#include "base/status.h"
#include "model/gpu_requests.h"

namespace amvgpu {

// An error names the container or the claim's request, what is wrong, and the fix.
StatusOr<Request> ReadRequest(const Container& container);

// Whether its amd.com/gpu is above 0. An entry for a claim's request has its count there.
bool WantsDevices(const Container& container);
bool WantsDevices(const Pod& pod);

// The amd.com/gpu that a pod takes, by limits or by claims, and that a node has.
std::int64_t SlotsOf(const Pod& pod);
std::int64_t SlotsOf(const Node& node);

// Under amd.com/gpu or under a partition's resource name.
bool AsksForGpus(const Pod& pod);
bool OffersGpus(const Node& node);

// The cluster's choices for what pods leave open.
struct PlacementDefaults {
  std::string node_policy = "binpack";
  std::string card_policy = "spread";
  bool compute_sharing = false;  // a slice that gives only memory shares compute
  bool mixed_naming = false;     // partitions go only to pods that ask for their profile
};

StatusOr<GpuRequests> ReadGpuRequests(const Pod& pod, const PlacementDefaults& defaults = {});

// What names::kVisibleDevicesEnv says; nothing if the pod leaves it to the node.
StatusOr<std::optional<bool>> ReadVisibleDevicesEnv(const Pod& pod);

}  // namespace amvgpu
