#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <string>
#include <vector>

#include "scheduler/cache/budgets.h"
#include "scheduler/cache/cache.h"

namespace amvgpu {

// A what-if: the cache as it would be without some workloads, and with some more pods. It stores
// only the nodes and accounts that differ, and the cache is never changed. So it is cheap to make,
// and is dropped with nothing to undo.
class Simulation {
 public:
  explicit Simulation(const Cache& cache)
      : Simulation(cache, QuotaUsage::Over(cache.quota_usage()), BudgetTally(cache)) {}

  // The cache's nodes and quotas, with no pod at all.
  static Simulation OfEmptyCluster(const Cache& cache);

  // A what-if on top of this one, which must not change while that exists.
  Simulation Fork() const;

  const Cache& cache() const { return *cache_; }
  const QuotaUsage& quota() const { return quota_; }
  const BudgetTally& budgets() const { return budgets_; }

  // Valid until the next change.
  const NodeUsage& RequestedOn(const NodeInfo& node) const;
  NodeSummary SummaryOf(const NodeInfo& node) const {
    return has_changes_ ? SummaryOfChanged(node) : node.summary;
  }
  // Those whose usage may differ from the cache's. A node can be listed twice.
  std::vector<const NodeInfo*> ChangedNodes() const;
  // What the namespace's ResourceQuotas leave for a pod. No victim adds to it.
  ResourceQuotaLimit QuotaLeftIn(const std::string& ns, const QuotaScope& scope) const;
  ResourceQuotaLimit QuotaLeftFor(const PodInfo& pod) const {
    return LimitThatWeKeep(QuotaLeftIn(pod.name.ns, pod.requirements->quota_scope),
                           pod.requirements->by_claim);
  }

  // Leaves out a pod that is about to move or to be replaced. Call it first, and at most once.
  void Without(const PodInfo& pod);
  // Frees the room that is reserved for the pod, if it replaces a moved one.
  void WithoutMoveTo(const PodInfo& replacement);
  void Add(const PodRequirements& requirements, const NodeInfo& node, const Footprint& footprint,
           int sign = +1);

  // Counts the room as taken. Call it before any Fork.
  void Add(const BackfillReservation& reservation, bool only_ensured);

  void Remove(const Workload& victim);
  bool IsRemoved(const Workload& workload) const;
  // In the order of their removal. Those of the simulation that it was forked from are not listed.
  const std::vector<const Workload*>& victims() const { return victims_; }
  // Puts back, last removed first, each victim that `fits` can do without. That is told which
  // victim has just been put back.
  void KeepOnlyNeededVictims(const std::function<bool(const Workload&)>& fits);

 private:
  struct ChangedNode {
    NodeUsage usage;
    mutable std::optional<NodeSummary> summary;  // a memo
  };

  Simulation(const Cache& cache, QuotaUsage quota, BudgetTally budgets)
      : cache_(&cache), quota_(std::move(quota)), budgets_(std::move(budgets)) {}

  const ChangedNode* FindChanged(const NodeInfo& node) const;
  NodeSummary SummaryOfChanged(const NodeInfo& node) const;
  NodeUsage& Edit(const NodeInfo& node);
  void Count(const PodInfo& pod, int sign);
  void Count(const Workload& workload, int sign);

  const Cache* cache_;
  const Simulation* base_ = nullptr;
  const PodInfo* left_out_ = nullptr;
  bool is_empty_cluster_ = false;
  bool has_changes_ = false;  // to nodes, here or in a base
  std::vector<const BackfillReservation*> reservations_;
  QuotaUsage quota_;
  BudgetTally budgets_;
  absl::flat_hash_map<const NodeInfo*, ChangedNode> nodes_;
  absl::flat_hash_set<const Workload*> removed_;
  std::vector<const Workload*> victims_;
};

}  // namespace amvgpu
