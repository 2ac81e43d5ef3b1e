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
  std::map<std::string, const NodeInfo*> assigned;  // one node of each project that has any
  for (const auto& node : cache.nodes()) {
    if (!node->project.empty()) assigned[node->project] = node.get();
    std::int64_t& share =
        shares[{ValueOf(node->labels, cache.settings().zone_label), node->project}];
    for (const Device& device : node->offer.devices) share += UsableShare(*node, device);
  }
  // Projects that have the same zones, or some of them, compete for the same nodes.
  const Families families = DivideAmongChildren(cache.catalog().projects);
  const auto zones_of = [](const Project& it) {
    return std::set(it.zones.begin(), it.zones.end());
  };
  const auto has_nodes = [&](const std::string& name) {
    return std::ranges::any_of(assigned, [&](const auto& it) { return Serves(*it.second, name); });
  };
  std::map<std::set<std::string>, std::int64_t> confined;
  std::int64_t without_nodes = 0;
  for (const auto& [name, project] : families.own) {
    if (has_nodes(name)) continue;
    without_nodes += project.gpus;
    if (!project.zones.empty()) confined[zones_of(project)] += project.gpus;
  }
  std::map<std::string, std::string> sentences;
  for (const auto& [name, project] : families.own) {
    const std::set<std::string> zones = zones_of(project);
    std::int64_t reach = 0;
    for (const auto& [place, share] : shares) {
      if ((zones.empty() || zones.contains(place.first)) &&
          (place.second.empty() || Serves(*assigned.at(place.second), name)))
        reach += share;
    }
    std::int64_t wanted = 0;
    for (const auto& [others, share] : confined)
      wanted += std::ranges::includes(zones, others) ? share : 0;
    const std::string have =
        "spec.quota.gpus: the Ready nodes that it may use have " + FormatCards(reach);
    const bool competes = project.gpus > 0 && !has_nodes(name);
    if (reach < project.gpus) {
      sentences[name] = have;
    } else if (competes && reach < wanted) {
      sentences[name] = fmt::format("{}, and the projects in its zones are ensured {}", have,
                                    FormatCards(wanted));
    } else if (competes && zones.empty() && !assigned.empty() && reach < without_nodes) {
      sentences[name] = fmt::format("{}, and the projects that share them are ensured {}", have,
                                    FormatCards(without_nodes));
    }
  }
  return sentences;
}

}  // namespace amvgpu
