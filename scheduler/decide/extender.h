// The answers to kube-scheduler's questions about a pod that is not bound.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/decide/decision.h"
#include "scheduler/fit/fit.h"
#include "scheduler/fit/node_choice.h"

namespace amvgpu {

// Judges nodes for a pod as if its own reservation were not there.
class NodeFilter {
 public:
  NodeFilter(const Cache& cache, const PodInfo& pod);

  // Nothing if the pod may go there. `node` is null if the cache does not know it.
  std::optional<FitError> WhyNot(const NodeInfo* node) const;

  // Call it for each node that passes.
  void Offer(const NodeInfo& node);
  // Of those: where its room is reserved, and else the best by its policies. Null if there was
  // none.
  const NodeInfo* favourite() const { return reserved_ != nullptr ? reserved_ : choice_.best(); }

  // For a node that passes. Nothing if the pod has its room there already.
  std::optional<Assume> MoveTo(const NodeInfo& node) const;

 private:
  bool IsAssumedOn(const NodeInfo* node) const {
    return node == pod_.node && pod_.state >= PodState::kAssumed;
  }

  const PodInfo& pod_;
  const Simulation simulation_;
  const std::optional<PodRequirements> confined_;  // once a queue has admitted it
  const Search search_;
  NodeChoice choice_;
  const NodeInfo* reserved_ = nullptr;
};

// kube-scheduler's proposal to evict pods for CPU or memory.
struct Proposal {
  std::string node;
  std::vector<std::string> victims;  // UIDs
  std::int64_t broken_budgets = 0;   // PodDisruptionBudgets
};

// The cheapest proposal after which the devices fit too, if any.
std::optional<Nominate> ChooseProposal(const Cache& cache, const PodInfo& pod,
                                       std::vector<Proposal> proposals);

}  // namespace amvgpu
