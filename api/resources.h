// Kubernetes' own resources: what a pod requests and a node has.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/json.h"

namespace amvgpu {

// By name. CPU is in millicores, and all else in whole units.
using Resources = std::map<std::string, std::int64_t>;

// No amount is larger, so that sums cannot overflow.
inline constexpr std::int64_t kBoundless = std::int64_t{1} << 50;

StatusOr<std::int64_t> ReadAmount(std::string_view resource, const json::value& quantity);
std::string FormatAmount(std::string_view resource, std::int64_t amount);

// Leaves out what is malformed.
Resources ReadResources(const json::value& list);

// The most that the pod needs at one time, with its overhead. A limit stands in for a missing
// request. AMD GPUs are left out: see api/requests.h.
//
// During an in-place resize, the larger of the old and the new size counts. A size that kubelet has
// found infeasible does not.
Resources ReadPodRequests(const json::value& pod);

// The resources of a node that we count. kube-scheduler judges the others.
struct ResourceList {
  static constexpr std::array kNames = {"cpu", "memory", "ephemeral-storage", "pods"};
  std::array<std::int64_t, kNames.size()> amounts{};

  bool operator==(const ResourceList&) const = default;
  void Add(const ResourceList& other, int times) {
    for (size_t i = 0; i < amounts.size(); ++i) amounts[i] += times * other.amounts[i];
  }
};

ResourceList ResourceListOfPod(const Resources& requests);
// What a node does not state is boundless.
ResourceList ResourceListOfNode(const Resources& allocatable);

}  // namespace amvgpu
