#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/claim_allocation.h"
#include "scheduler/apply/writes.h"
#include "scheduler/decide/extender.h"

namespace amvgpu {

// The scheduler as its users see it. The coordinator and `plan` each keep one: they tell it of
// objects and of the time, let it decide, and carry out its writes. It does no I/O, reads no clock,
// and is not thread-safe.
class Scheduler {
 public:
  struct Filtered {
    std::vector<std::string_view> passed;
    // Only if none passed: for each node asked about, a position in `reasons`.
    std::vector<size_t> refusals;
    std::vector<std::string> reasons;
  };

  explicit Scheduler(Settings settings) : state_(std::move(settings)) {}

  // The quota tree in it may lag behind the objects. SyncedCache() brings that up to date first.
  const Cache& cache() const { return state_.cache; }
  const Cache& SyncedCache();
  const Counters& counters() const { return state_.counters; }
  UsageRows TakeCountedUsage() { return std::exchange(state_.counters.usage, {}); }
  bool leading() const { return state_.leading; }

  // ---- Events

  void SetTime(Time now) { state_.cache.SetTime(now); }
  // A node whose registration is malformed offers no device, and the error says why.
  Status UpdateNode(const ClusterNode& node);
  void RemoveNode(const std::string& uid);
  void UpdateResourceQuota(const ResourceQuota& quota);
  void RemoveResourceQuota(const std::string& uid);
  // For Projects, Kueue's objects, namespaces, volumes, disruption budgets and pods' owners.
  void UpdateObject(const std::string& kind, const json::value& object);
  void RemoveObject(const std::string& uid);
  // As a watch shows it. An older version than the one known is ignored.
  void UpdatePod(const ClusterPod& pod);
  void RemovePod(std::string_view uid);

  // Call when everything has been listed afresh.
  void StartLeading();
  // Forgets everything but the settings, the time and the counts of evicted pods.
  void StopLeading();

  // ---- The cycle, while leading

  bool HasWork() const;
  // Whether a pass over all waiting workloads has ended since it began to lead.
  bool has_tried_all() const { return has_tried_all_; }
  // Decides on one workload, so that the caller can do other work in between.
  void ScheduleOne();
  // The same in its three steps. Nothing may change between them. The second takes the longest, and
  // changes nothing but the cache's memos.
  const Workload* TakeNext();
  Decision Decide(const Workload& workload) const;
  void Conclude(const Queue* queue, Decision decision);
  // Has every waiting workload tried again.
  void RetryAll() { state_.queue.NoteFreeRoom(); }
  // Ends what has timed out, and evicts stuck pods. Call about once a second.
  void Tick();
  // As if much time had passed, as between the files of a plan.
  void EndBackoffs();
  // Counts past use from here on, as a new leader does.
  void AdoptStoredPastUse() { state_.cache.SetPastUse(cache().catalog().stored_past_use); }
  // Frees the memory of what nothing refers to. Call now and then, also on a standby.
  void Sweep();

  // No pod has two writes under way, so each must be finished.
  std::optional<Write> TakeWrite() { return amvgpu::TakeWrite(state_); }
  bool HasWriteDue() const;
  void FinishWrite(const Write& write, const WriteResult& result) {
    amvgpu::FinishWrite(state_, write, result);
  }

  // ---- kube-scheduler's questions, each safe to repeat: extender_verbs.cc

  // Passes every node that fits, or just the favourite if no soft rule could outweigh it, which
  // saves kube-scheduler a third of its work. The pod is assumed on the favourite until the bind,
  // so that the pods of a burst do not all aim at the last free piece. If no node passes, the pod
  // joins the queue, and is woken by a write once room is reserved for it.
  Filtered Filter(const ClusterPod& object, const std::vector<std::string_view>& nodes);
  // The favourite of the last Filter, or "".
  std::string Prioritize(std::string_view uid) const;
  // The node of the proposal after which the devices fit too, or "". They are then reserved.
  std::string Preempt(const ClusterPod& object, const std::vector<Proposal>& proposals);
  // Gives a pod that Filter has seen its devices. It keeps them, whatever becomes of the Binding,
  // until it has been seen bound or has been read back.
  StatusOr<Allocations> Reserve(std::string_view uid, std::string_view node_name);
  // Whom a reserved pod's claims may be held by as well.
  ClaimSharing SharingOf(std::string_view uid) const;

 private:
  void ReviewNominees();
  void StartPass();
  void GiveTurn(const Queue* queue, bool even_to_borrow);

  const PodInfo* Meet(const ClusterPod& object);
  void ReviewReservation(const PodInfo& pod);
  void SetOffered(const PodInfo& pod, std::vector<bool> offered);

  SchedulerState state_;

  // A pass ends when every waiting workload has been tried.
  bool is_in_pass_ = false;
  bool has_tried_all_ = false;
  bool retry_is_due_ = false;
  Time pass_started_ = 0;
  Time retried_at_ = 0;
};

}  // namespace amvgpu
