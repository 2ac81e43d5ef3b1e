#include "scheduler/cache/survey.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

std::int64_t UsableShare(const NodeInfo& node, const Device& device) {
  return node.state == NodeState::kReady && device.healthy &&
                 !Contains(node.offer.cordoned, device.id)
             ? kWholeCard / device.parts
             : 0;
}

}  // namespace

Capacity SurveyCapacity(const Cache& cache) {
  Capacity capacity;
  ResourceList resources;
  for (const auto& node : cache.nodes()) {
    const bool ready = node->state == NodeState::kReady;
    for (size_t i = 0; ready && i < resources.amounts.size(); ++i)
      resources.amounts[i] =
          std::min(resources.amounts[i] + node->resources.amounts[i], kBoundless);
    for (const Device& device : node->offer.devices) {
      auto kind =
          std::find_if(capacity.kinds.begin(), capacity.kinds.end(),
                       [&](const Capacity::Kind& known) { return AreAlike(known.device, device); });
      if (kind == capacity.kinds.end()) kind = capacity.kinds.insert(kind, {device});
      kind->share += kWholeCard / device.parts;
      kind->usable += UsableShare(*node, device);
    }
  }
  std::stable_sort(capacity.kinds.begin(), capacity.kinds.end(),
                   [](const Capacity::Kind& a, const Capacity::Kind& b) {
                     return a.device.memory > b.device.memory;
                   });
  for (size_t i = 0; i < resources.amounts.size(); ++i)
    capacity.resources[ResourceList::kNames[i]] = resources.amounts[i];
  return capacity;
}

std::map<std::string, std::string> OutOfReach(const Cache& cache) {
  std::map<std::pair<std::string, std::string>, std::int64_t> shares;  // by zone and project
  for (const auto& node : cache.nodes()) {
    std::int64_t& share =
        shares[{ValueOf(node->labels, cache.settings().zone_label), node->project}];
    for (const Device& device : node->offer.devices) share += UsableShare(*node, device);
  }
  std::map<std::string, std::string> sentences;
  for (const auto& [name, project] : cache.catalog().projects) {
    std::int64_t reach = 0;
    for (const auto& [place, share] : shares) {
      if ((project.zones.empty() || Contains(project.zones, place.first)) &&
          (place.second.empty() || place.second == name))
        reach += share;
    }
    if (reach < project.gpus)
      sentences[name] = fmt::format("spec.quota.gpus: the Ready nodes that it may use have {}",
                                    FormatCards(reach));
  }
  return sentences;
}

}  // namespace amvgpu
