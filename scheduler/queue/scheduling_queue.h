#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "scheduler/cache/pod_info.h"
#include "scheduler/queue/order.h"
#include "scheduler/queue/pending_queue.h"

namespace amvgpu {

// The workloads that wait for a decision: a PendingQueue for each quota's queue, and one for the
// pods that none governs. In a round, the head of each gets one turn.
class SchedulingQueue {
 public:
  explicit SchedulingQueue(std::unique_ptr<const QueueOrder> order)
      : order_(std::move(order)), round_(HeadOrder{order_.get()}) {}

  void Add(const Workload& workload);
  void Remove(const Workload& workload);
  // Until RetryAll. With `blocks`, the workloads behind it must wait too, as under StrictFIFO.
  void SetAside(const Workload& workload, bool blocks);
  const Workload* HeadOf(const Queue* queue) const;
  const Workload* BlockerOf(const Queue* queue) const;
  std::vector<const Queue*> QueuesWithHeads() const;
  // For a new quota tree, whose queues are other objects.
  void Clear();

  // Something has happened that may let a waiting workload in.
  void NoteFreeRoom() { has_free_room_ = true; }
  bool TakeFreeRoom() { return std::exchange(has_free_room_, false); }
  void RetryAll();
  // Of each resource: the most that one workload that is set aside needs, with all of its pods.
  const ResourceList& largest_need() const { return largest_need_; }

  void GiveTurn(const QueueHead& head) { round_.insert(head); }
  bool round_is_over() const { return round_.empty(); }
  const Queue* TakeTurn() { return round_.extract(round_.begin()).value().queue; }
  // Call when no queue has a head.
  void NoteIdle();
  bool has_work() const { return has_free_room_ || may_have_heads_; }

  // Equal workloads get one answer until room is freed. Null if none is known.
  std::shared_ptr<const Explanation> KnownRefusal(const Workload& workload) const;
  void RememberRefusal(const Workload& workload, std::shared_ptr<const Explanation> refusal);

 private:
  struct Entry {
    PendingQueue pending;
    const Workload* blocker = nullptr;
  };
  struct HeadOrder {
    const QueueOrder* order;
    bool operator()(const QueueHead& a, const QueueHead& b) const {
      return order->Before(a, b) || (!order->Before(b, a) && std::less()(a.queue, b.queue));
    }
  };
  struct EquivalenceKey {
    std::shared_ptr<const PodRequirements> requirements;
    std::string ns;
    const Queue* queue;
    std::int64_t priority;
    bool may_preempt;
    bool is_preemptible;
    size_t pods;

    auto operator<=>(const EquivalenceKey&) const = default;
  };
  struct KnownAnswer {
    std::shared_ptr<const Explanation> refusal;
    Time complete_since;  // of the workload that was refused
  };

  static std::optional<EquivalenceKey> KeyOf(const Workload& workload);

  std::unique_ptr<const QueueOrder> order_;
  std::map<const Queue*, Entry> queues_;
  std::set<QueueHead, HeadOrder> round_;
  std::map<EquivalenceKey, KnownAnswer> refusals_;
  ResourceList largest_need_;
  bool has_free_room_ = false;
  bool may_have_heads_ = false;
};

}  // namespace amvgpu
