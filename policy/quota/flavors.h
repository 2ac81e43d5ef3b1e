// Kueue's choice of a flavor for each pod set and resource group.
#pragma once

#include <set>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// A workload's waiting pods that ask for the same.
using PodSetToAdmit = std::vector<PodInfo*>;

// Flavors that are not to be tried, by pod set.
using Exclusions = std::set<std::pair<size_t, const Queue::Option*>>;

struct FlavorChoice {
  std::vector<Device> kinds;                               // of the cards that it is priced for
  std::vector<std::vector<const Queue::Option*>> options;  // by pod set
  std::vector<Charge> needs;
  Exclusions excluded;
  bool borrows = false;
  Condition shortage;  // if it has a reason, it needs pre-emption
  Condition refusal;   // if it has a reason, there is no assignment

  bool fits() const { return shortage.reason.empty(); }
};

// The sets of card kinds that are worth pricing apart. There is at least one, which may be empty.
std::vector<std::vector<Device>> KindsToTry(const Cluster& cluster, const Queue& queue,
                                            const std::vector<PodSetToAdmit>& sets);

// Such a choice has no true price in a Project's quota, so it may only take free room.
bool SpansModels(const Cluster& cluster, const Queue& queue, const std::vector<Device>& kinds);

FlavorChoice AssignFlavors(Cluster& cluster, const std::vector<PodSetToAdmit>& sets,
                           std::vector<Device> kinds, const Exclusions& excluded);

// The pod's ask, kept to its project's zones, its flavors' nodes and these kinds of card.
PodRequirements Confine(const Cluster& cluster, const PodInfo& tenant,
                        const std::vector<const Queue::Option*>& options,
                        const std::vector<Device>& kinds);
// The same for an admitted pod, so that it moves only where it costs the same.
PodRequirements Confine(const Cluster& cluster, const PodInfo& tenant);

std::vector<const Queue::Option*> OptionsOf(const PodInfo& admitted);

}  // namespace amvgpu
