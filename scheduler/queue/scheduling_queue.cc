#include "scheduler/queue/scheduling_queue.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {

void SchedulingQueue::Add(const Workload& workload) {
  queues_[workload.queue].pending.Add(workload);
  may_have_heads_ = true;
}

void SchedulingQueue::Remove(const Workload& workload) {
  Entry* const entry = Find(queues_, workload.queue);
  if (entry == nullptr) return;
  entry->pending.Remove(workload);
  if (entry->blocker != &workload) return;
  entry->blocker = nullptr;
  NoteFreeRoom();
}

void SchedulingQueue::SetAside(const Workload& workload, bool blocks) {
  Entry& entry = queues_[workload.queue];
  entry.pending.SetAside(workload);
  if (blocks) entry.blocker = &workload;
  ResourceList need;
  for (const PodInfo* pod : workload.pods) need.Add(pod->requirements->resources, 1);
  std::ranges::transform(need.amounts, largest_need_.amounts, largest_need_.amounts.begin(),
                         std::ranges::max);
}

const Workload* SchedulingQueue::HeadOf(const Queue* queue) const {
  const Entry* const entry = Find(queues_, queue);
  return entry == nullptr ? nullptr : entry->pending.head();
}

const Workload* SchedulingQueue::BlockerOf(const Queue* queue) const {
  const Entry* const entry = Find(queues_, queue);
  return entry == nullptr ? nullptr : entry->blocker;
}

std::vector<const Queue*> SchedulingQueue::QueuesWithHeads() const {
  std::vector<const Queue*> queues;
  for (const auto& [queue, entry] : queues_) {
    if (entry.pending.head() != nullptr) queues.push_back(queue);
  }
  return queues;
}

void SchedulingQueue::Clear() {
  queues_.clear();
  round_.clear();
  refusals_.clear();
}

void SchedulingQueue::RetryAll() {
  for (auto& [queue, entry] : queues_) {
    entry.pending.RetryAll();
    entry.blocker = nullptr;
  }
  refusals_.clear();
  round_.clear();
  largest_need_ = {};
  may_have_heads_ = true;
}

void SchedulingQueue::NoteIdle() {
  may_have_heads_ = false;
  refusals_.clear();
}

// Nothing if the answer for this workload may differ from that for its equals.
std::optional<SchedulingQueue::EquivalenceKey> SchedulingQueue::KeyOf(const Workload& workload) {
  const PodInfo& pod = *workload.pods.front();
  const auto is_plain = [&](const PodInfo* it) {
    return AwaitsDecision(*it) && it->requirements == pod.requirements && it->scheduling->gated &&
           it->scheduling->spared.empty() && it->scheduling->volume_claims.empty();
  };
  // Of a gang with more pods than its size, only some are tried.
  if (std::ssize(workload.pods) > std::max<std::int64_t>(workload.assignment().size, 1) ||
      !std::ranges::all_of(workload.pods, is_plain))
    return std::nullopt;
  return EquivalenceKey{pod.requirements,     pod.name.ns,
                        workload.queue,       workload.priority,
                        workload.may_preempt, workload.assignment().is_preemptible,
                        workload.pods.size()};
}

std::shared_ptr<const Explanation> SchedulingQueue::KnownRefusal(const Workload& workload) const {
  const auto key = refusals_.empty() ? std::nullopt : KeyOf(workload);
  const auto* const known = key ? Find(refusals_, *key) : nullptr;
  // One whose pods have waited longer may be due for a backfill reservation, or hold one.
  return known == nullptr || NewestCreationIn(workload.pods) < known->complete_since
             ? nullptr
             : known->refusal;
}

void SchedulingQueue::RememberRefusal(const Workload& workload,
                                      std::shared_ptr<const Explanation> refusal) {
  if (const auto key = KeyOf(workload))
    refusals_[*key] = {std::move(refusal), NewestCreationIn(workload.pods)};
}

}  // namespace amvgpu
