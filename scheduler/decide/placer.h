// Finds a place for each waiting pod of one workload, on free room or at the cost of victims.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "scheduler/decide/decision.h"
#include "scheduler/preemption/victims.h"

namespace amvgpu {

// A workload's waiting pods that ask for the same.
using PodSetToAdmit = std::vector<const PodInfo*>;
using PodSets = std::vector<PodSetToAdmit>;

// The largest pods come first: they are the hardest to place.
PodSets IntoSets(const Cache& cache, const std::vector<const PodInfo*>& pods);

class Placer {
 public:
  // `requirements` has one entry for each set. Without it, the pods' own count.
  Placer(const Simulation& base, const PodSets& sets,
         std::vector<PodRequirements> requirements = {});

  // The base without the victims so far. A caller may remove further ones.
  Simulation& without_victims() { return without_victims_; }
  const std::vector<const Workload*>& victims() const { return without_victims_.victims(); }
  void ForgetVictims() { without_victims_ = base_.Fork(); }

  // With no policy, on free room only. Returns whether all pods have a place.
  bool PlaceAll(const VictimPolicy* policy);

  // After PlaceAll: puts back each victim that neither the pods nor `quota_fits` need gone. Returns
  // whether all pods still have their places.
  bool SpareNeedlessVictims(const std::function<bool()>& quota_fits);

  size_t size() const { return members_.size(); }
  size_t placed() const { return placed_; }

  // After success.
  struct Member {
    const PodInfo* pod;
    size_t set;
    const NodeInfo* node = nullptr;
    Allocations allocations;
  };
  const std::vector<Member>& members() const { return members_; }
  std::vector<Member> TakeMembers() && { return std::move(members_); }

  // After PlaceAll has failed: why the next pod has no place.
  Explanation ExplainFailure() const;

 private:
  using Run = std::span<Member>;

  const PodRequirements& RequirementsOf(const Member& member) const;
  Search SearchOf(const Member& member) const;
  bool PlaceRun(Run run, const VictimPolicy* policy);
  bool PlaceAgain(const std::vector<Member*>& members, const std::vector<Search>& searches);

  const Simulation& base_;
  std::vector<PodRequirements> requirements_;
  std::vector<Member> members_;
  Simulation without_victims_;
  Simulation with_pods_;   // and without the victims
  size_t placed_ = 0;      // how many members are in it
  ResourceQuotaUse used_;  // by those
};

}  // namespace amvgpu
