// Whom to evict so that a pod fits a node.
#pragma once

#include <optional>
#include <queue>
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

  // Set if it allows only victims of a priority below this one, and those that are leaving or idle
  // past their timeout. The search then reads no pod of a node that has none of these.
  virtual std::optional<std::int64_t> OnlyBelowPriority() const { return std::nullopt; }

  // False if the victims are only waited for.
  virtual bool Evicts() const { return true; }
};

// For a pod that no queue governs: others like it, of a lower priority.
class LowerPriority final : public VictimPolicy {
 public:
  explicit LowerPriority(const Workload& preemptor) : priority_(preemptor.priority) {}

  bool Allows(const Simulation& /*simulation*/, const Workload& victim, const NodeInfo& /*node*/,
              const Search& /*search*/) const override {
    return victim.priority < priority_ && !victim.is_governed();
  }
  std::optional<std::int64_t> OnlyBelowPriority() const override { return priority_; }

 private:
  std::int64_t priority_;
};

struct Victims {
  const NodeInfo* node;
  std::vector<const Workload*> workloads;
};

// Finds victims for one pod, or for many equal pods in a row. It looks closely only at the nodes
// that promise the least cost, and remembers what it has found on the others.
class VictimSearch {
 public:
  VictimSearch(const Simulation& simulation, const Search& search, const PodInfo& preemptor,
               const VictimPolicy& policy);

  // The cheapest set after whose leaving the pod fits, with none that could stay.
  std::optional<Victims> Next();
  // Call it for each node that has changed in the simulation.
  void Reconsider(const NodeInfo& node);

 private:
  struct Entry {
    PreemptionCost cost;  // in `open_`, no set there costs less
    const NodeInfo* node;
    int version = 0;
    bool is_refined = false;  // by a look at each of the node's pods
    int round = 0;            // in `solved_`: the call of Next in which the cost was last true
    std::vector<const Workload*> victims;

    bool operator>(const Entry& other) const {
      return std::tie(other.cost, other.node->index) < std::tie(cost, node->index);
    }
  };
  using Heap = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

  VictimRanker Ranker() const { return {simulation_, *preemptor_.workload, policy_.Evicts()}; }
  void DropOutdated(Heap& heap) const;
  // Returns whether it has searched a node where the pod could fit.
  bool ExamineMostPromising(const VictimRanker& ranker);

  const Simulation& simulation_;
  const Search& search_;
  const PodInfo& preemptor_;
  const VictimPolicy& policy_;
  std::vector<int> versions_;  // by NodeInfo::index; older entries are void
  int round_ = 0;
  Heap open_;
  Heap solved_;
};

inline std::optional<Victims> FindVictims(const Simulation& simulation, const Search& search,
                                          const PodInfo& preemptor, const VictimPolicy& policy) {
  return VictimSearch(simulation, search, preemptor, policy).Next();
}

}  // namespace amvgpu
