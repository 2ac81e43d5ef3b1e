// Kueue's choice of a flavor for each pod set and resource group.
#pragma once

#include <set>
#include <vector>

#include "scheduler/cache/simulation.h"
#include "scheduler/decide/placer.h"

namespace amvgpu {

// Flavors that are not to be tried, by pod set.
using Exclusions = std::set<std::pair<size_t, const Queue::Option*>>;

struct FlavorChoice {
  std::vector<Device> kinds;                               // of the devices that it is priced for
  std::vector<std::vector<const Queue::Option*>> options;  // by pod set
  std::vector<Charge> needs;
  Exclusions excluded;
  bool borrows = false;
  Condition shortage;  // if it has a reason, it needs pre-emption
  Condition refusal;   // if it has a reason, no flavor can serve

  bool fits() const { return shortage.reason.empty(); }
};

// The sets of device kinds that are worth pricing apart. There is at least one, which may be empty.
std::vector<std::vector<Device>> KindsToTry(const Cache& cache, const Queue& queue,
                                            const std::vector<PodSetToAdmit>& sets);

// Such a choice has no true price in a Project's quota, so it may only take free room.
bool SpansModels(const Cache& cache, const Queue& queue, const std::vector<Device>& kinds);

FlavorChoice AssignFlavors(const Simulation& simulation, const std::vector<PodSetToAdmit>& sets,
                           std::vector<Device> kinds, const Exclusions& excluded);

// The pod's requirements, kept to its project's zones, its flavors' nodes and these kinds of
// device.
PodRequirements Confine(const Cache& cache, const PodInfo& pod,
                        const std::vector<const Queue::Option*>& options,
                        const std::vector<Device>& kinds);
// For a waiting pod that has no flavors yet. One without a queue keeps its own requirements.
PodRequirements ConfineToQueue(const Cache& cache, const PodInfo& pod);
// For each pod set.
std::vector<PodRequirements> Confine(const Cache& cache, const PodSets& sets,
                                     const FlavorChoice& choice);
// The same for an admitted pod, so that it moves only where it costs the same.
PodRequirements Confine(const Cache& cache, const PodInfo& pod);

std::vector<const Queue::Option*> OptionsOf(const PodInfo& admitted);

}  // namespace amvgpu
