#include "scheduler/fit/fit.h"

#include <algorithm>

#include "base/check.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

// In the order of ResourceList, and in kube-scheduler's words.
constexpr std::array kShortages = {"Insufficient cpu", "Insufficient memory",
                                   "Insufficient ephemeral-storage", "Too many pods"};

bool IsShort(size_t resource, const ResourceList& wanted, const NodeInfo& node,
             const NodeUsage& usage) {
  return wanted.amounts[resource] > 0 &&
         usage.resources.amounts[resource] + wanted.amounts[resource] >
             node.resources.amounts[resource];
}

// The lower, the better the pod's node policy likes the node.
double RankOfNode(const Simulation& simulation, const PodRequirements& requirements,
                  const NodeInfo& node, const NodeSummary& summary) {
  if (requirements.wants_devices())
    return requirements.gpus.preferences.spread_over_nodes ? summary.fullness : -summary.fullness;
  // The most free CPU, as for the default scheduler, which will place it.
  return static_cast<double>(simulation.RequestedOn(node).resources.amounts[0] -
                             node.resources.amounts[0]);
}

// kube-scheduler shuffles the nodes, so ties go by name: a burst then fills one node.
bool RanksBefore(double rank_a, const NodeInfo& a, double rank_b, const NodeInfo& b) {
  return rank_a != rank_b ? rank_a < rank_b : a.name < b.name;
}

}  // namespace

Search SearchFor(const Simulation& simulation, const PodInfo& pod) {
  const SchedulingInfo& scheduling = *pod.scheduling;
  return {*pod.requirements, simulation.QuotaLeftIn(pod.name.ns),
          scheduling.gated ? nullptr : &scheduling.offered, &pod.name.ns};
}

std::optional<FitError> WhyNodeIsRuledOut(const Search& search, const NodeInfo& node) {
  const NodeRules& rules = search.requirements.rules;
  static const Taint cordon{"node.kubernetes.io/unschedulable", "", "NoSchedule"};
  if (node.state == NodeState::kUnschedulable && !Tolerates(rules.tolerations, cordon))
    return FitError{"node(s) were unschedulable"};
  if (!IsUp(node)) return FitError{"node(s) were not ready"};
  for (const Taint& taint : node.taints) {
    if (!Tolerates(rules.tolerations, taint)) return FitError{"node(s) had untolerated taint(s)"};
  }
  if (!rules.Selects(node.labels, node.name))
    return FitError{"node(s) didn't match Pod's node affinity/selector"};
  if (!node.project.empty() && search.ns != nullptr && node.project != *search.ns &&
      search.requirements.wants_devices())
    return FitError{"node(s) were assigned to another project"};
  if (search.offered != nullptr &&
      (node.index >= search.offered->size() || !(*search.offered)[node.index]))
    return FitError{"node(s) were ruled out by kube-scheduler"};
  return std::nullopt;
}

std::optional<FitError> WhyNoDevices(const Search& search, const NodeInfo& node,
                                     const NodeUsage& usage) {
  const PodRequirements& requirements = search.requirements;
  if (!requirements.wants_devices()) return std::nullopt;
  if (const auto error = CheckFit(requirements.gpus, node.offer, usage.devices, search.quota_left))
    return error;
  if (usage.slots + requirements.slots > node.slots) return FitError{"Insufficient amd.com/gpu"};
  return std::nullopt;
}

std::optional<FitError> WhyNoRoom(const Search& search, const NodeInfo& node,
                                  const NodeUsage& usage) {
  if (const auto error = WhyNoDevices(search, node, usage)) return error;
  for (size_t i = 0; i < kShortages.size(); ++i) {
    if (IsShort(i, search.requirements.resources, node, usage)) return FitError{kShortages[i]};
  }
  return std::nullopt;
}

std::optional<FitError> WhyNoFit(const Search& search, const NodeInfo& node,
                                 const Simulation& simulation) {
  if (const auto error = WhyNodeIsRuledOut(search, node)) return error;
  return WhyNoRoom(search, node, simulation.RequestedOn(node));
}

std::vector<const char*> ShortagesOn(const NodeInfo& node, const NodeUsage& usage,
                                     const ResourceList& wanted) {
  std::vector<const char*> names;
  for (size_t i = 0; i < ResourceList::kNames.size(); ++i) {
    if (IsShort(i, wanted, node, usage)) names.push_back(ResourceList::kNames[i]);
  }
  return names;
}

bool Prefers(const Simulation& simulation, const PodRequirements& requirements, const NodeInfo& a,
             const NodeInfo& b) {
  return RanksBefore(RankOfNode(simulation, requirements, a, simulation.SummaryOf(a)), a,
                     RankOfNode(simulation, requirements, b, simulation.SummaryOf(b)), b);
}

const NodeInfo* BestNode(const Simulation& simulation, const Search& search) {
  const GpuRequests::Part* const first =
      FindIf(search.requirements.gpus.containers,
             [](const GpuRequests::Part& it) { return it.request.devices > 0; });
  const NodeInfo* best = nullptr;
  double best_rank = 0;
  for (const auto& node : simulation.cache().nodes()) {
    const NodeSummary summary = simulation.SummaryOf(*node);
    if ((first != nullptr && !summary.headroom.MightTake(first->request)) || node->uid.empty())
      continue;
    const double rank = RankOfNode(simulation, search.requirements, *node, summary);
    if ((best != nullptr && !RanksBefore(rank, *node, best_rank, *best)) ||
        WhyNoFit(search, *node, simulation))
      continue;
    best = node.get();
    best_rank = rank;
  }
  return best;
}

Allocations AllocateOn(const Simulation& simulation, const Search& search, const NodeInfo& node) {
  if (!search.requirements.wants_devices()) return {};
  Placement placement = Place(search.requirements.gpus, node.offer,
                              simulation.RequestedOn(node).devices, search.quota_left);
  AMVGPU_CHECK(placement.fits());
  return std::move(placement.allocations);
}

Allocations PlaceIn(Simulation& simulation, const Search& search, const NodeInfo& node,
                    ResourceQuotaLimit& quota_left) {
  Allocations allocations = AllocateOn(simulation, search, node);
  const Footprint footprint =
      FootprintOf(search.requirements, allocations, node.offer.devices, /*init_done=*/false);
  simulation.Add(search.requirements, node, footprint);
  quota_left = quota_left.Less(footprint.use);
  return allocations;
}

bool ReservationIsSound(const PodInfo& pod) {
  const NodeInfo& node = *pod.node;
  const PodRequirements& requirements = *pod.requirements;
  if (!requirements.wants_devices()) return true;
  const bool is_committed = pod.state >= PodState::kAssumed;
  if (pod.allocations.empty() ||
      node.committed.slots + (is_committed ? 0 : requirements.slots) > node.slots)
    return false;
  for (const Allocation& allocation : pod.allocations) {
    for (const DeviceShare& share : allocation.shares) {
      const Device* const device = FindBy(node.offer.devices, &Device::id, share.id);
      if (device == nullptr || !MayUse(requirements.gpus.preferences, node.offer, *device))
        return false;
    }
  }
  return std::ranges::all_of(pod.footprint.devices, [&](const Footprint::OnDevice& own) {
    DeviceUsage total = node.committed.devices[own.device];
    if (!is_committed) total += own.usage;
    return ShortageOn(node.offer.devices[own.device], total) == Shortage::kNone;
  });
}

}  // namespace amvgpu
