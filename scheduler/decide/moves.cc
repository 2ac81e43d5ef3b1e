#include "scheduler/decide/moves.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "model/device_fit.h"
#include "scheduler/cache/elasticity_rules.h"
#include "scheduler/cache/volumes.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/fit/node_choice.h"

namespace amvgpu {
namespace {

// Null if its owner agrees to a move, and the replacement would be like it.
const char* WhyNotMovable(const PodInfo& pod) {
  if (!pod.elasticity.movable.value_or(false)) return "it is not annotated as movable";
  if (pod.state != PodState::kBound || pod.allocations.empty()) return "it has no GPU";
  if (const char* const why = WhyNeverMovable(pod, pod.workload->assignment())) return why;
  return IsResized(pod) ? "it has been resized, and its replacement would have the old size"
                        : nullptr;
}

bool MayMoveNow(const Simulation& simulation, const PodInfo& pod) {
  return WhyNotMovable(pod) == nullptr && pod.leaves_by == 0 &&
         !BudgetTally(simulation.budgets()).Disrupt(*pod.workload);
}

// What the replacement may use without costing its queue anything else.
PodRequirements RequirementsOfReplacement(const Cache& cache, const PodInfo& pod) {
  PodRequirements requirements =
      pod.workload->queue == nullptr ? *pod.requirements : Confine(cache, pod);
  if (pod.stays_on_node) requirements.pinned_node = pod.node->name;
  return requirements;
}

// The pod's devices must stay taken in `taken`, because it runs until it is evicted. Its CPU and
// memory are counted as free: a replacement on the same node waits for them. A place that is found
// is added to `taken`.
std::optional<NewPlace> TakeNewPlace(Simulation& taken, const PodInfo& pod,
                                     const PodRequirements& requirements) {
  const Search search{.requirements = requirements,
                      .ns = &pod.name.ns,
                      .volumes = VolumeAffinitiesOf(taken.cache(), pod),
                      .packing = Packing::kAcrossNodes};
  taken.Add(*pod.requirements, *pod.node, {}, -1);
  const NodeInfo* const node = BestNode(taken, search);
  if (node == nullptr) {
    taken.Add(*pod.requirements, *pod.node, {}, +1);
    return std::nullopt;
  }
  ResourceQuotaLimit unlimited;
  return NewPlace{node, PlaceIn(taken, search, *node, unlimited)};
}

std::optional<NewPlace> TakeNewPlace(Simulation& taken, const PodInfo& pod) {
  return TakeNewPlace(taken, pod, RequirementsOfReplacement(taken.cache(), pod));
}

Victim VictimOfMove(const PodInfo& pod, NewPlace place, std::string_view purpose) {
  return {.workload = pod.workload,
          .why = {reasons::kMoved, fmt::format("Moved {}. Room for its replacement is reserved on "
                                               "node {}",
                                               purpose, place.node->name)},
          .moves_to = std::move(place)};
}

class MovablePods final : public VictimPolicy {
 public:
  explicit MovablePods(const Simulation& base) : base_(base) {}

  bool Allows(const Simulation& simulation, const Workload& victim, const NodeInfo& /*node*/,
              const Search& /*search*/) const override {
    const PodInfo& pod = *victim.pods.front();
    return MayMoveNow(simulation, pod) && !Contains(ruled_out_, &victim) && MightHavePlace(pod);
  }
  // Nobody loses their room, so only their number counts.
  bool Evicts() const override { return false; }

  void RuleOut(const Workload& victim) { ruled_out_.push_back(&victim); }

 private:
  // It ends the search at once in a cluster that is full.
  bool MightHavePlace(const PodInfo& pod) const {
    const auto [entry, is_new] = has_devices_.try_emplace(pod.requirements.get());
    if (!is_new) return entry->second;
    const Search search{*pod.requirements};
    return entry->second = std::ranges::any_of(base_.cache().nodes(), [&](const auto& node) {
             return !WhyNoDevices(search, *node, base_.RequestedOn(*node));
           });
  }

  const Simulation& base_;
  std::vector<const Workload*> ruled_out_;
  mutable absl::flat_hash_map<const PodRequirements*, bool> has_devices_;  // a memo
};

// So that no pod can be placed on it.
void CloseDevice(Simulation& simulation, const NodeInfo& node, size_t device) {
  const DeviceUsage rest =
      FreeOn(node.offer.devices[device], simulation.RequestedOn(node).devices[device]);
  simulation.Add(PodRequirements(), node, {.devices = {{device, rest}}});
}

struct OccupiedDevice {
  const NodeInfo* node;
  size_t position;
  std::vector<const PodInfo*> pods;
};

// Those whose pods are all movable, with the fewest pods first, and then the least memory.
std::vector<OccupiedDevice> DevicesToEmpty(const Cache& cache) {
  std::vector<OccupiedDevice> devices;
  for (const auto& node : cache.nodes()) {
    std::map<size_t, std::vector<const PodInfo*>> pods_by_device;
    for (const PodInfo* pod : node->pods) {
      for (const auto& [device, usage] : pod->footprint.devices)
        pods_by_device[device].push_back(pod);
    }
    for (auto& [device, pods] : pods_by_device) {
      if (std::ranges::all_of(pods,
                              [](const PodInfo* it) { return WhyNotMovable(*it) == nullptr; }))
        devices.push_back({node.get(), device, std::move(pods)});
    }
  }
  std::ranges::stable_sort(devices, {}, [](const OccupiedDevice& it) {
    return std::pair(it.pods.size(), it.node->requested.devices[it.position].memory);
  });
  return devices;
}

}  // namespace

std::optional<std::vector<Victim>> PlaceByMoving(const Simulation& base, const Workload& workload,
                                                 Placer& placer) {
  constexpr int kMaxTries = 32;
  if (!base.cache().has_movable_pods() || !workload.may_preempt) return std::nullopt;
  MovablePods policy(base);
  for (int tries = 0; tries < kMaxTries; ++tries) {
    placer.ForgetVictims();
    if (!placer.PlaceAll(&policy) || !placer.SpareNeedlessVictims([] { return true; })) break;
    Simulation taken = base.Fork();
    for (const Placer::Member& member : placer.members()) {
      const PodRequirements& requirements = *member.pod->requirements;
      taken.Add(requirements, *member.node,
                FootprintOf(requirements, member.allocations, member.node->offer.devices, false));
    }
    std::vector<Victim> victims;
    bool moves_some = false;
    for (const Workload* victim : placer.victims()) {
      const PodInfo& pod = *victim->pods.front();
      if (IsLeaving(*victim, base.cache().now())) {
        victims.push_back({victim});
        continue;
      }
      std::optional<NewPlace> place = TakeNewPlace(taken, pod);
      if (!place) {
        policy.RuleOut(*victim);
        break;
      }
      moves_some = true;
      victims.push_back(VictimOfMove(
          pod, *std::move(place),
          "to make room for " + NameShownTo(*pod.workload, workload, base.cache().settings())));
    }
    if (victims.size() < placer.victims().size()) continue;
    // Room that only leaving pods hold goes to whoever has the best right when they are gone.
    if (moves_some) return victims;
    break;
  }
  placer.ForgetVictims();
  return std::nullopt;
}

std::vector<Victim> PlanDefragmentation(const Cache& cache) {
  Simulation taken(cache);
  for (const auto& node : cache.nodes()) {
    for (size_t device = 0; device < node->offer.devices.size(); ++device) {
      if (node->requested.devices[device].slots == 0) CloseDevice(taken, *node, device);
    }
  }
  BudgetTally budgets(cache);
  std::vector<Victim> moves;
  std::set<const PodInfo*> moved;
  for (const auto& [node, position, pods] : DevicesToEmpty(cache)) {
    // A device that is to get a pod stays in use.
    if (taken.RequestedOn(*node).devices[position] != node->requested.devices[position]) continue;
    Simulation trial = taken.Fork();
    BudgetTally trial_budgets = budgets;
    CloseDevice(trial, *node, position);
    std::vector<std::pair<const PodInfo*, NewPlace>> places;
    const bool all_move = std::ranges::all_of(pods, [&](const PodInfo* pod) {
      if (moved.contains(pod) || pod->leaves_by != 0) return true;
      if (trial_budgets.Disrupt(*pod->workload)) return false;
      std::optional<NewPlace> place = TakeNewPlace(trial, *pod);
      if (!place) return false;
      places.emplace_back(pod, *std::move(place));
      return true;
    });
    if (!all_move) continue;
    budgets = trial_budgets;
    CloseDevice(taken, *node, position);
    for (auto& [pod, place] : places) {
      const PodRequirements& requirements = *pod->requirements;
      taken.Add(requirements, *pod->node, {}, -1);
      taken.Add(requirements, *place.node,
                FootprintOf(requirements, place.allocations, place.node->offer.devices, false));
      moved.insert(pod);
      moves.push_back(VictimOfMove(*pod, std::move(place), "to free a card"));
    }
  }
  return moves;
}

StatusOr<Victim> DecideMove(const Cache& cache, const PodInfo& pod, const MoveTarget& target) {
  if (const char* const why = WhyNotMovable(pod)) return Invalid("{}", why);
  Simulation taken(cache);
  for (const auto& [queue, reservation] : cache.backfill())
    taken.Add(reservation, /*only_ensured=*/false);
  if (pod.leaves_by == 0 && !MayMoveNow(taken, pod))
    return Invalid("its disruption budget allows no eviction now");
  const PodRequirements own = RequirementsOfReplacement(cache, pod);
  const NodeInfo* const node = cache.FindNode(target.node);
  const auto is_allowed = [&](const std::string& id) {
    const Device* const device = FindBy(node->offer.devices, &Device::id, id);
    return device != nullptr && IdIsWanted(*device, own.gpus.preferences);
  };
  if (node == nullptr || (pod.stays_on_node && node != pod.node) ||
      !std::ranges::all_of(target.devices, is_allowed))
    return Invalid("it may not use the devices that {} names", names::kMoveTo);
  std::optional<NewPlace> place = TakeNewPlace(taken, pod, PinnedTo(target, own));
  if (!place) return Invalid("it does not fit there now");
  return VictimOfMove(pod, *std::move(place), "on request");
}

}  // namespace amvgpu
