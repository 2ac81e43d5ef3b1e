#pragma once

#include <absl/container/btree_set.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "scheduler/cache/backfill_reservation.h"
#include "scheduler/cache/node_group.h"
#include "scheduler/cache/pod_move.h"
#include "scheduler/quota/tree.h"

namespace amvgpu {

// All that decisions are made from: who has what on every node, and under which quota. It hands out
// only constant objects, and its methods keep every sum true. So whoever has a `const Cache&` can
// change nothing. It does no I/O, reads no clock, and is not thread-safe.
class Cache {
 public:
  struct Namespace {
    std::map<std::string, ResourceQuota> quotas;  // by UID
    ScopedUse use;
    std::vector<const PodInfo*> pods;
    int pods_with_affinity = 0;
  };
  using Nodes = std::vector<std::unique_ptr<const NodeInfo>>;
  using Pods = std::unordered_map<std::string_view, std::unique_ptr<const PodInfo>>;  // by UID
  using Workloads = std::unordered_map<const Workload*, std::unique_ptr<const Workload>>;
  using WorkloadSet = absl::btree_set<const Workload*>;

  explicit Cache(Settings settings) : settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }
  Time now() const { return now_; }
  void SetTime(Time now) { now_ = now; }
  EventTime NextEventTime() { return {now_, ++sequence_}; }

  // Works out every sum and index afresh from the objects. The error names the first that differs.
  Status CheckInvariants() const;

  // Frees the memory of what nothing refers to.
  void ForgetUnused();

  // ---- Nodes and ResourceQuotas: cache_nodes.cc

  // An entry without a name is unused.
  const Nodes& nodes() const { return nodes_; }
  size_t node_groups() const { return groups_.size(); }
  NodeSpan NodesOfGroup(size_t group) const;
  const NodeGroup& SummaryOfGroup(size_t group) const {
    return groups_[group] ? *groups_[group]
                          : groups_[group].emplace(SummariseGroup(NodesOfGroup(group)));
  }
  const NodeInfo* FindNode(std::string_view name) const;
  // Stands for the node of a pod without GPUs that counts against a quota, and is not placed yet.
  const NodeInfo& nowhere() const { return *nowhere_; }
  const std::map<std::string, Namespace>& namespaces() const { return namespaces_; }
  const Namespace& NamespaceOf(const std::string& name) const;
  // The tightest of the namespace's ResourceQuotas that have no scope, and what all its pods use.
  ResourceQuotaLimit LimitOf(const std::string& ns) const;
  ResourceQuotaUse UseOf(const std::string& ns) const;
  // Whether placed pods have affinities that may draw or repel a pod of this namespace.
  bool OthersHaveAffinityTo(const std::string& ns) const;

  // Makes an entry for a node that has not been seen yet.
  const NodeInfo& NodeNamed(const std::string& name);
  // Both return whether anything has changed.
  bool UpdateNode(const ClusterNode& object, NodeDevices offer);
  bool UpdateResourceQuota(const ResourceQuota& quota);
  // Call it when a plugin pod of the node has changed, and as time passes. Returns the same.
  bool ReviewPlugin(const NodeInfo& node);
  void RemoveNode(const std::string& uid);
  void RemoveResourceQuota(const std::string& uid);

  // ---- Pods: cache_pods.cc

  const Pods& pods() const { return pods_; }
  const PodInfo* FindPod(std::string_view uid) const;
  const std::map<std::string_view, const PodInfo*>& nominated() const { return nominated_; }
  // Call it only while there is a pod.
  std::int64_t lowest_priority() const { return priorities_.begin()->first; }

  // The new pod is pending, and in no workload yet.
  const PodInfo& AddPod(const ClusterPod& object);
  // It must have left its workload.
  void RemovePod(const PodInfo& pod);
  PodRecord& Edit(const PodInfo& pod) {
    NoteForReview(pod);
    return Writable(pod);
  }
  const OwnerInfo* Intern(const OwnerInfo& owner) { return &*owners_.insert(owner).first; }
  const PackedLabels* Intern(const PackedLabels& labels) { return &*labels_.insert(labels).first; }
  std::shared_ptr<const PodRequirements> Intern(PodRequirements requirements) {
    return requirements_.Intern(std::move(requirements));
  }
  std::shared_ptr<const PodRequirements> RequirementsOf(const ClusterPod& object);

  // These abort on a move that MayMove forbids. Moving to kPending gives up the pod's room.
  void Place(const PodInfo& pod, const NodeInfo& node, Allocations allocations, PodState state);
  void Move(const PodInfo& pod, PodState state);
  // Keeps a bound pod's room under the UID `uid`, for which no pre-emptor waits.
  void KeepRoomOf(const PodInfo& pod, std::string uid);

  void SetRequirements(const PodInfo& pod, std::shared_ptr<const PodRequirements> requirements,
                       bool init_done);
  void SetFlavors(const PodInfo& pod, std::unique_ptr<const FlavorAssignment> flavors);
  void SetLeaving(const PodInfo& pod, Time leaves_by);
  void SetLost(const PodInfo& pod, bool is_lost);

  // ---- What a tick must look at: cache_review.cc

  // Most pods just run, and time alone changes nothing for them. These are all others, and those
  // that have changed since ForgetSettledPods.
  const std::vector<const PodInfo*>& pods_to_review() const { return to_review_; }
  // Those of these pods, and all gangs.
  std::vector<const Workload*> WorkloadsToReview() const;
  void ForgetSettledPods();

  // ---- Running pods that move, burst or are idle: cache_elasticity.cc

  // By their annotations. Whether they may just now is for decisions to say.
  const std::set<const PodInfo*>& bursters() const { return bursters_; }
  bool has_movable_pods() const { return movable_pods_ > 0; }
  bool has_timed_out_workloads() const { return timed_out_workloads_ > 0; }
  const PodMoves& moves() const { return moves_; }
  // The move whose replacement the pod is, or null.
  const PodMove* MoveReplacedBy(const PodInfo& pod) const;

  void SetElasticity(const PodInfo& pod, const Elasticity& elasticity);
  void SetIdleness(const Workload& workload, Idleness idleness);
  void StartMove(const PodInfo& pod, const NodeInfo& node, Allocations allocations);
  void UpdateMove(const std::string& uid, std::string replacement);
  void EndMove(const std::string& uid);

  // ---- Workloads and quotas: cache_workloads.cc

  const Workloads& workloads() const { return workloads_; }
  const std::map<ObjectKey, const Workload*>& gangs() const { return gangs_; }
  // Those of the queue that have room, or have had.
  const WorkloadSet& AdmittedIn(const Queue& queue) const;
  // How many of the gang's pods have succeeded, and still exist.
  std::int64_t SucceededIn(const ObjectKey& gang) const;
  const std::map<ObjectKey, Backoff>& backoffs() const { return backoffs_; }

  const Catalog& catalog() const { return catalog_; }
  const Capacity& capacity() const { return capacity_; }
  const QuotaTree& quotas() const { return quotas_; }
  const QuotaUsage& quota_usage() const { return quota_usage_; }
  // The sum of UnusedCardsOf over all Projects.
  std::int64_t unused_cards() const { return unused_cards_; }
  bool some_project_has_zones() const { return some_project_has_zones_; }

  // Puts the pod into the gang's workload, or with no kind into one of its own.
  const Workload& Join(const PodInfo& pod, const ObjectKey& gang);
  // The workload goes with its last pod.
  void Leave(const PodInfo& pod);
  // Ranks the workload of `pod` anew, and charges its pods to the new queue. This changes its
  // order, so it must not be in a PendingQueue.
  void Assign(const PodInfo& pod, QueueAssignment assignment);
  void SetAdmitted(const Workload& workload, EventTime admitted);
  WorkloadRecord& Edit(const Workload& workload) {
    if (!workload.pods.empty()) NoteForReview(*workload.pods.front());
    return Writable(workload);
  }
  void NoteSuccess(const std::string& uid, const ObjectKey& gang);
  void ForgetSuccess(std::string_view uid);
  Backoff& EditBackoff(const ObjectKey& identity) { return backoffs_[identity]; }
  void ForgetOldBackoffs();
  void ForgetAllBackoffs() { backoffs_.clear(); }

  // Under fair sharing: who has pre-empted or been pre-empted. It outlasts a workload's pods, but
  // not a restart.
  void NoteContention(const Workload& preemptor, const Workload& victim);
  bool HasContended(const Workload& workload) const;
  void ForgetEndedContenders();

  // At most one for each queue. The pods that no queue governs count as the queue null.
  const std::map<const Queue*, BackfillReservation>& backfill() const { return backfill_; }
  void ReserveBackfill(BackfillReservation reservation);
  // Returns whether the workload had such a reservation.
  bool ReleaseBackfill(const Workload& workload);

  const PastUse& past_use() const { return past_use_; }
  void SetPastUse(PastUse use) { past_use_ = std::move(use); }

  // The tree follows the catalog only through the next two.
  Catalog& EditCatalog() { return catalog_; }
  // Returns the Projects' queues if the tree must be built anew.
  std::optional<CompiledProjects> ReviewQuotas();
  // Afterwards no workload has a queue, until it is assigned again.
  void BuildQuotaTree(CompiledProjects project_specs);
  void Withhold(const Charge& charge) { quota_usage_.Withhold(charge); }
  void ClearWithheld() { quota_usage_.ClearWithheld(); }

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  // Every object that the cache hands out was made by it, and not as constant.
  template <typename Object>
  static Object& Writable(const Object& object) {
    return const_cast<Object&>(object);
  }

  // Takes the pod out of all sums, lets `change` edit it, and counts it again.
  template <typename Change>
  void Recount(const PodInfo& pod, const Change& change) {
    Count(pod, -1);
    NoteForReview(pod);
    change(Writable(pod));
    Weigh(Writable(pod));
    Count(pod, +1);
  }
  void Count(const PodInfo& pod, int sign);
  void CountCharges(const PodInfo& pod, int sign);
  void Count(PodMove& move, int sign);
  template <typename Test>
  void EndMovesIf(const Test& ends) {
    for (auto it = moves_.begin(); it != moves_.end();) {
      const auto& [uid, move] = *it++;
      if (ends(move)) EndMove(uid);
    }
  }
  std::shared_ptr<const QueueAssignment> Intern(QueueAssignment assignment);
  void NoteForReview(const PodInfo& pod);
  void DropFromReview(const PodInfo& pod);
  void NoteChange(const NodeInfo& node);
  void Weigh(PodInfo& pod);
  void SetState(PodInfo& pod, PodState state);
  void SetNode(PodInfo& pod, const NodeInfo* node);
  void SetOffer(NodeInfo& node, NodeDevices offer);
  void ReleaseBackfillOn(const NodeInfo& node);
  void AssignNodesToProjects();

  Settings settings_;
  Time now_ = 0;
  std::uint64_t sequence_ = 0;

  Nodes nodes_;
  std::unique_ptr<const NodeInfo> nowhere_ = std::make_unique<NodeInfo>();
  mutable std::vector<std::optional<NodeGroup>> groups_;  // memos; NoteChange resets one
  std::vector<size_t> unused_nodes_;
  std::unordered_map<std::string, const NodeInfo*, TextHash, std::equal_to<>> nodes_by_name_;
  bool nodes_changed_ = false;  // since ReviewQuotas
  std::map<std::string, Namespace> namespaces_;
  int pods_with_affinity_to_all_ = 0;

  Pods pods_;
  RequirementsPool requirements_;
  std::set<OwnerInfo> owners_;              // shared by the pods that have the same
  std::set<PackedLabels> labels_;           // the same
  std::map<std::int64_t, int> priorities_;  // how many pods have each
  std::map<std::string_view, const PodInfo*> nominated_;
  std::vector<const PodInfo*> to_review_;

  std::set<const PodInfo*> bursters_;
  int movable_pods_ = 0;
  int timed_out_workloads_ = 0;
  PodMoves moves_;

  Workloads workloads_;
  std::map<ObjectKey, const Workload*> gangs_;
  std::unordered_map<const Queue*, WorkloadSet> admitted_;
  std::unordered_map<const Queue*, std::shared_ptr<const QueueAssignment>> last_assignments_;
  std::map<std::string, ObjectKey, std::less<>> gang_of_succeeded_;  // by UID
  std::map<ObjectKey, std::int64_t> succeeded_;
  std::map<ObjectKey, Backoff> backoffs_;
  std::map<ObjectKey, Time> contenders_;  // when each was last seen
  Time contenders_swept_ = 0;

  std::map<const Queue*, BackfillReservation> backfill_;
  PastUse past_use_;

  Catalog catalog_;
  Capacity capacity_;
  QuotaTree quotas_;
  QuotaUsage quota_usage_;
  absl::flat_hash_map<const Account*, const Queue*> project_of_gpu_account_;
  std::int64_t unused_cards_ = 0;
  bool some_project_has_zones_ = false;
};

// Whether time alone can change nothing for the pod, nor for its workload if that is no gang.
bool IsSettled(const PodInfo& pod);

}  // namespace amvgpu
