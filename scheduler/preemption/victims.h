// Whom to evict so that a pod fits a node.
#pragma once

#include <optional>
#include <vector>

#include "scheduler/fit/fit.h"
#include "scheduler/preemption/cost.h"

namespace amvgpu {

// Whom one pre-emptor may evict. FindVictims chooses among them.
class VictimPolicy {
 public:
  virtual ~VictimPolicy() = default;

  // To make room for `search` on `node`. It is asked again before each removal, because earlier
  // ones can change the answer.
  virtual bool Allows(const Simulation& simulation, const Workload& victim, const NodeInfo& node,
                      const Search& search) const = 0;
};

// For a pod that no queue governs: others like it, of a lower priority.
class LowerPriority final : public VictimPolicy {
 public:
  explicit LowerPriority(const Workload& preemptor) : priority_(preemptor.priority) {}

  bool Allows(const Simulation& /*simulation*/, const Workload& victim, const NodeInfo& /*node*/,
              const Search& /*search*/) const override {
    return victim.priority < priority_ && !victim.is_governed();
  }

 private:
  std::int64_t priority_;
};

struct Victims {
  const NodeInfo* node;
  std::vector<const Workload*> workloads;
};

// The cheapest set after whose leaving the pod fits, with none that could stay.
std::optional<Victims> FindVictims(const Simulation& simulation, const Search& search,
                                   const PodInfo& preemptor, const VictimPolicy& policy);

}  // namespace amvgpu
