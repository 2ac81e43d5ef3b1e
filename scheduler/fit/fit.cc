#include "scheduler/fit/fit.h"

#include <algorithm>

#include "base/check.h"
#include "base/collections.h"
#include "scheduler/cache/volumes.h"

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

// `taken` counts the slots of the pod too.
std::optional<FitError> WhyPluginCannotServe(const NodeInfo& node,
                                             const PodRequirements& requirements,
                                             std::int64_t taken) {
  if (node.plugin == PluginState::kNotReady)
    return FitError{"node(s) had a GPU plugin that was not ready"};
  if (SlotsTakenBy(requirements) > 0 && taken > node.slots)
    return FitError{"Insufficient amd.com/gpu"};
  return std::nullopt;
}

bool CanDeliver(const NodeInfo& node, const PodRequirements& requirements) {
  return node.serves_claims || !requirements.by_claim;
}

// Whether opening one more card could leave too few idle ones for the Projects' unused quotas.
bool IdleCardsAreNeeded(const Cache& cache) {
  std::int64_t needed = cache.unused_cards();
  const bool any_card_will_do =
      cache.capacity().kinds.size() == 1 && !cache.some_project_has_zones();
  if (needed == 0 || !any_card_will_do) return needed > 0;
  for (size_t group = 0; group < cache.node_groups(); ++group) {
    needed -= cache.SummaryOfGroup(group).idle_share;
    if (needed <= -kWholeCard) return false;
  }
  return true;
}

Packing PackingFor(const Cache& cache, const PodInfo& pod) {
  const Preferences& preferences = pod.requirements->gpus.preferences;
  if (preferences.names_card_policy || !pod.requirements->wants_devices()) return Packing::kNone;
  // Kueue knows no cards, so its evictions free whole ones only if its pods are packed.
  if (!pod.workload->assignment().left_to_kueue && !IdleCardsAreNeeded(cache))
    return Packing::kNone;
  return preferences.names_node_policy ? Packing::kWithinNode : Packing::kAcrossNodes;
}

}  // namespace

Search SearchFor(const Simulation& simulation, const PodInfo& pod,
                 const PodRequirements& requirements) {
  const SchedulingInfo& scheduling = *pod.scheduling;
  return {requirements,
          simulation.QuotaLeftFor(pod),
          scheduling.gated ? nullptr : &scheduling.offered,
          &pod.name.ns,
          VolumeAffinitiesOf(simulation.cache(), pod),
          PackingFor(simulation.cache(), pod)};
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
  for (const NodeTerms* terms : search.volumes) {
    if (!AnyHolds(*terms, node.labels, node.name))
      return FitError{"node(s) had volume node affinity conflict"};
  }
  if (search.ns != nullptr && !Serves(node, *search.ns) && search.requirements.wants_devices())
    return FitError{"node(s) were assigned to another project"};
  if (search.offered != nullptr &&
      (node.index >= search.offered->size() || !(*search.offered)[node.index]))
    return FitError{"node(s) were ruled out by kube-scheduler"};
  return std::nullopt;
}

std::optional<FitError> WhyNoDevices(const Search& search, const NodeInfo& node,
                                     const NodeUsage& usage) {
  const PodRequirements& requirements = search.requirements;
  if (!requirements.pinned_node.empty() && requirements.pinned_node != node.name)
    return FitError{requirements.own != nullptr
                        ? "node(s) do not have the pod's shared ResourceClaim"
                        : "node(s) do not have the room that is reserved for the moved pod"};
  if (!requirements.wants_devices()) return std::nullopt;
  if (!node.offer.devices.empty() && !CanDeliver(node, requirements))
    return FitError{"node(s) cannot deliver GPUs through DRA"};
  if (const auto error = CheckFit(requirements.gpus, node.offer, usage.devices, search.quota_left))
    return error;
  if (usage.assumes_plugin()) return std::nullopt;
  return WhyPluginCannotServe(node, requirements, usage.slots + SlotsTakenBy(requirements));
}

std::optional<FitError> WhyNotBindNow(const NodeInfo& node, const PodRequirements& requirements) {
  if (node.plugin == PluginState::kChanging)
    return FitError{"node(s) had a GPU plugin that was being replaced"};
  return WhyPluginCannotServe(node, requirements, node.committed.slots);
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

Allocations AllocateOn(const Simulation& simulation, const Search& search, const NodeInfo& node) {
  if (!search.requirements.wants_devices()) return {};
  const auto place = [&](bool packs) {
    return Place(search.requirements.gpus, node.offer, simulation.RequestedOn(node).devices,
                 search.quota_left, packs);
  };
  Placement placement = place(search.packing != Packing::kNone);
  // With several containers, the order of the devices can decide whether they fit.
  if (!placement.fits()) placement = place(false);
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
  if (pod.allocations.empty() || !CanDeliver(node, requirements)) return false;
  const std::int64_t slots = node.committed.slots + (is_committed ? 0 : SlotsTakenBy(requirements));
  if (!node.plugin_restarts_until && WhyPluginCannotServe(node, requirements, slots)) return false;
  if (!MayKeep(requirements.gpus, node.offer, pod.allocations)) return false;
  return std::ranges::all_of(pod.footprint.devices, [&](const Footprint::OnDevice& own) {
    DeviceUsage total = node.committed.devices[own.device];
    if (!is_committed) total += own.usage;
    return ShortageOn(node.offer.devices[own.device], total) == Shortage::kNone;
  });
}

}  // namespace amvgpu
