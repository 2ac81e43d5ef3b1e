#pragma once

#include "scheduler/decide/flavors.h"
#include "scheduler/preemption/reclaim.h"

namespace amvgpu {

// One try to place all of a workload's pods under one choice of flavors. Call one of the Try
// methods, once.
class Attempt {
 public:
  Attempt(const Simulation& base, const PodSets& sets, const FlavorChoice& choice)
      : base_(base),
        choice_(choice),
        workload_(*sets.front().front()->workload),
        placer_(base, sets, Confine(base.cache(), sets, choice)) {}

  // On free room, once the victims that quota alone asks for are gone.
  bool TryQuotaAlone();
  // Within its quota, once movable pods have gone elsewhere.
  bool TryMoves();
  // With victims on the devices that are needed, and then any that quota still asks for.
  bool TryDevices();

  // After a try has succeeded.
  PreemptionCost cost() const { return VictimRanker(base_, workload_).CostOf(placer_.victims()); }
  Admit ToDecision() &&;

  // After TryQuotaAlone has failed.
  Explanation Explain() const;

 private:
  const Simulation& base_;
  const FlavorChoice& choice_;
  const Workload& workload_;
  Placer placer_;
  std::optional<Reclaim> way_;  // by which the victims were found
  std::optional<std::vector<Victim>> moves_;
};

}  // namespace amvgpu
