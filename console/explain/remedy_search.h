#pragma once

#include "console/explain/remedies.h"
#include "scheduler/preemption/victims.h"

namespace amvgpu::console {

// Asks a scheduler of its own whether it would admit the pod after a change, which is quick enough
// for a search. Only what passes that is then given a whole trial.
class RemedySearch {
 public:
  explicit RemedySearch(const WaitingPod& waiting);

  const ClusterView& cluster() const { return waiting_.cluster; }
  const PodView& pod() const { return waiting_.pod; }
  const Cache& cache() const { return scheduler_.cache(); }
  // The pod, and those that start together with it. A decision makes the pointers invalid.
  std::vector<const PodInfo*> Members() const;

  // A change to each of the members.
  ClusterChange ToMembers(const std::function<void(ClusterPod&)>& edit) const;

  // Calls `look` with the scheduler's decision after the change, which is then undone.
  void Decide(const ClusterChange& change, const std::function<void(const Decision&)>& look);
  bool Admits(const ClusterChange& change);
  bool Runs(const ClusterChange& change) const { return WouldRun(waiting_, change); }
  // Adds the fix if the pod would be admitted, and would then run.
  bool Offer(const ClusterChange& change, Fix fix);

  // Whether the members find places, whatever their quota. With a policy it makes room, and lists
  // the pods that must end.
  bool HaveRoom(const VictimPolicy* policy = nullptr,
                std::vector<PodName>* holders = nullptr) const;

  Remedies found;

 private:
  void Tell(const ClusterChange& change, bool undoes);

  const WaitingPod& waiting_;
  Scheduler scheduler_;
  std::map<PodName, ClusterPod> members_;
};

// Each of these adds what it finds of one kind.
void OfferRepairs(RemedySearch& search);       // repairs.cc
void OfferWiderReach(RemedySearch& search);    // quota_changes.cc
void OfferHigherQuota(RemedySearch& search);   // quota_changes.cc
void OfferSmallerSize(RemedySearch& search);   // pod_changes.cc
void OfferLooserRules(RemedySearch& search);   // pod_changes.cc
void OfferMoves(RemedySearch& search);         // other_pods.cc
void OfferEndOfHolders(RemedySearch& search);  // other_pods.cc

}  // namespace amvgpu::console
