// The answers to kube-scheduler's questions about a pod that is not bound.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/decide/decision.h"
#include "scheduler/fit/fit.h"

namespace amvgpu {

// Judges nodes for a pod as if its own reservation were not there.
class NodeFilter {
 public:
  NodeFilter(const Cache& cache, const PodInfo& pod);

  // Nothing if the pod may go there. `node` is null if the cache does not know it.
  std::optional<FitError> WhyNot(const NodeInfo* node) const;

  // Where its room is reserved, and else by the pod's node policy. `other` may be null.
  bool Outranks(const NodeInfo& node, const NodeInfo* other) const;

  // For a node that passes. Nothing if the pod has its room there already.
  std::optional<Assume> MoveTo(const NodeInfo& node) const;

 private:
  bool IsAssumedOn(const NodeInfo* node) const {
    return node == pod_.node && pod_.state >= PodState::kAssumed;
  }
  Search search() const;

  const PodInfo& pod_;
  Simulation simulation_;
  std::optional<PodRequirements> confined_;  // once a queue has admitted it
  ResourceQuotaLimit quota_left_;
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

// As the old plugin ends, kubelet drops the new one for a moment, and fails any pod that arrives.
bool IsChangingPlugins(const Cache& cache, const NodeInfo& node);

}  // namespace amvgpu
