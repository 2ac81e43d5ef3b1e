#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <string>
#include <vector>

#include "scheduler/cache/cache.h"

namespace amvgpu {

// A what-if: the cache as it would be without some workloads, and with some more pods. It stores
// only the nodes and accounts that differ, and the cache is never changed. So it is cheap to make,
// and is dropped with nothing to undo.
class Simulation {
 public:
  explicit Simulation(const Cache& cache)
      : cache_(&cache), quota_(QuotaUsage::Over(cache.quota_usage())) {}

  // A what-if on top of this one, which must not change while that exists.
  Simulation Fork() const;

  const Cache& cache() const { return *cache_; }
  const QuotaUsage& quota() const { return quota_; }
  // Valid until the next change.
  const NodeUsage& RequestedOn(const NodeInfo& node) const;
  NodeSummary SummaryOf(const NodeInfo& node) const {
    return base_ == nullptr && nodes_.empty() ? node.summary : SummaryOfChanged(node);
  }
  // What the namespace's ResourceQuotas leave. No victim adds to it.
  ResourceQuotaLimit QuotaLeftIn(const std::string& ns) const;

  // Leaves out a pod that is about to move or to be replaced. Call it first, and at most once.
  void Without(const PodInfo& pod);
  void Add(const PodRequirements& requirements, const NodeInfo& node, const Footprint& footprint);

  void Remove(const Workload& victim);
  bool IsRemoved(const Workload& workload) const;
  // In the order of their removal. Those of the simulation that it was forked from are not listed.
  const std::vector<const Workload*>& victims() const { return victims_; }
  // Puts back, last removed first, each victim that `fits` can do without.
  void KeepOnlyNeededVictims(const std::function<bool()>& fits);

 private:
  NodeSummary SummaryOfChanged(const NodeInfo& node) const;
  NodeUsage& Edit(const NodeInfo& node);
  void Count(const PodInfo& pod, int sign);
  void Count(const Workload& workload, int sign);

  const Cache* cache_;
  const Simulation* base_ = nullptr;
  const PodInfo* left_out_ = nullptr;
  QuotaUsage quota_;
  absl::flat_hash_map<const NodeInfo*, NodeUsage> nodes_;
  absl::flat_hash_set<const Workload*> removed_;
  std::vector<const Workload*> victims_;
};

}  // namespace amvgpu
