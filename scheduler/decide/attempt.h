#pragma once

#include <vector>

#include "scheduler/decide/decision.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/preemption/reclaim.h"

namespace amvgpu {

// One try to place all of a workload's pods under one choice of flavors. Call one of the two Try
// methods, once.
class Attempt {
 public:
  Attempt(const Simulation& base, const std::vector<PodSetToAdmit>& sets,
          const FlavorChoice& choice);

  // On free room, once the victims that quota alone asks for are gone.
  bool TryQuotaAlone();
  // With victims on the devices that are needed, and then any that quota still asks for.
  bool TryDevices();

  // After a try has succeeded.
  PreemptionCost cost() const;
  Admit ToDecision() &&;

  // After TryQuotaAlone has failed.
  Explanation Explain() const;

 private:
  struct Member {
    const PodInfo* pod;
    size_t set;
    const NodeInfo* node = nullptr;
    Allocations allocations;
  };

  void StartPlacing();
  Search SearchOf(const Member& member) const;
  const NodeInfo* MakeRoom(const Member& member, const Search& search, const Reclaim& way);
  bool PlaceAll(const Reclaim* way);
  bool PlaceOnSameNodes();
  Condition WhyEvicted(const Workload& victim, bool borrows) const;

  const Simulation& base_;
  const FlavorChoice& choice_;
  const Workload& workload_;
  std::vector<PodRequirements> requirements_;  // by pod set, confined to its flavors
  std::vector<Member> members_;

  Simulation without_victims_;
  Simulation with_pods_;  // and without the victims
  size_t placed_ = 0;     // how many members are in it
  ResourceQuotaLimit quota_left_;
};

}  // namespace amvgpu
