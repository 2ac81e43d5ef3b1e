// Whether one device suits one request, and which device is tried first. Both ways to place a pod
// use this: placement.cc and constraint_search.cc.
#pragma once

#include <vector>

#include "model/placement.h"

namespace amvgpu {

struct DeviceCandidate {
  const Device* device;
  DeviceUsage usage;
  float score = 0;
};

using DeviceCandidates = std::vector<DeviceCandidate*>;

// One container's question to one node.
struct DeviceQuery {
  const Request& request;
  const Preferences& preferences;
  const NodeDevices& node;
  const ResourceQuotaLimit& quota_left;
};

inline DeviceUsage FullUsageOf(const Device& device) {
  return {device.slots, device.memory, device.cus};
}

// In float, as HAMi's, so that the same cards tie.
float LoadScore(const DeviceUsage& usage, const DeviceUsage& capacity,
                const Preferences::Weights& weights);

// Ties keep their order.
void SortByCardPolicy(DeviceCandidates& order, const DeviceQuery& query, bool packs);

// The closest of `fitting`, which is sorted by the card policy and has more than the request needs.
DeviceCandidates ClosestCandidates(DeviceCandidates fitting, const Request& request);

bool IdIsWanted(const Device& device, const Preferences& preferences);

// Whatever the request.
Refusal WhyUnusable(const Device& device, const NodeDevices& node, const Preferences& preferences);

// Of a usable device. What it refuses, it also refuses with more usage or less quota.
Refusal WhyRequestDoesNotFit(const Device& device, const DeviceUsage& usage,
                             const DeviceQuery& query);

std::optional<FitError> CheckCardCount(const Request& request, const NodeDevices& node);

inline DeviceShare ShareOn(const Device& device, const Request& request) {
  return {device.id, device.type, request.MemoryOn(device), request.CusOn(device)};
}

// The request's share of the device. Unless it is an init container's, the share is added to the
// candidate's usage and taken from `quota_left`.
DeviceShare TakeShare(const GpuRequests::Part& part, DeviceCandidate& candidate,
                      ResourceQuotaLimit& quota_left);

}  // namespace amvgpu
