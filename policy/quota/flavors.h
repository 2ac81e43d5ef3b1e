// Kueue's choice of a flavor for each pod set and resource group.
#pragma once

#include <set>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// A workload's waiting pods that ask for the same.
using PodSetToAdmit = std::vector<Tenant*>;

// Flavors that are not to be tried, by pod set.
using Exclusions = std::set<std::pair<size_t, const Queue::Option*>>;

struct Assignment {
  std::vector<Card> kinds;                                 // of the cards that it is priced for
  std::vector<std::vector<const Queue::Option*>> options;  // by pod set
  std::vector<Charge> needs;
  Exclusions excluded;
  bool borrows = false;
  Condition shortage;  // if it has a reason, it needs pre-emption
  Condition refusal;   // if it has a reason, there is no assignment

  bool fits() const { return shortage.reason.empty(); }
};

// The sets of card kinds that are worth pricing apart. There is at least one, which may be empty.
std::vector<std::vector<Card>> KindsToTry(const Cluster& cluster, const Queue& queue,
                                          const std::vector<PodSetToAdmit>& sets);

// Such a choice has no true price in a Project's quota, so it may only take free room.
bool SpansModels(const Cluster& cluster, const Queue& queue, const std::vector<Card>& kinds);

Assignment AssignFlavors(Cluster& cluster, const std::vector<PodSetToAdmit>& sets,
                         std::vector<Card> kinds, const Exclusions& excluded);

// The pod's ask, kept to its project's zones, its flavors' nodes and these kinds of card.
Ask Confine(const Cluster& cluster, const Tenant& tenant,
            const std::vector<const Queue::Option*>& options, const std::vector<Card>& kinds);
// The same for an admitted pod, so that it moves only where it costs the same.
Ask Confine(const Cluster& cluster, const Tenant& tenant);

std::vector<const Queue::Option*> OptionsOf(const Tenant& admitted);

}  // namespace amvgpu
