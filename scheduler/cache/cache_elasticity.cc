#include "base/collections.h"
#include "scheduler/cache/cache.h"

namespace amvgpu {

const PodMove* Cache::MoveReplacedBy(const PodInfo& pod) const {
  if (!pod.scheduling || pod.scheduling->pin == nullptr) return nullptr;
  const auto* const entry =
      FindIf(moves_, [&](const auto& it) { return it.second.replacement == pod.uid; });
  return entry == nullptr ? nullptr : &entry->second;
}

void Cache::SetElasticity(const PodInfo& pod, const Elasticity& elasticity) {
  if (pod.elasticity == elasticity) return;
  movable_pods_ -= pod.elasticity.movable.value_or(false) ? 1 : 0;
  movable_pods_ += elasticity.movable.value_or(false) ? 1 : 0;
  bursters_.erase(&pod);
  if (elasticity.burst.value_or(false)) bursters_.insert(&pod);
  Writable(pod).elasticity = elasticity;
}

void Cache::SetIdleness(const Workload& workload, Idleness idleness) {
  if (workload.idleness == idleness) return;
  timed_out_workloads_ -= workload.idleness == Idleness::kTimedOut ? 1 : 0;
  timed_out_workloads_ += idleness == Idleness::kTimedOut ? 1 : 0;
  Writable(workload).idleness = idleness;
  for (const PodInfo* pod : workload.pods) {
    if (pod->node != nullptr) pod->node->lowest_rank.reset();
  }
}

void Cache::StartMove(const PodInfo& pod, const NodeInfo& node, Allocations allocations) {
  EndMove(pod.uid);
  PodMove& move = moves_[pod.uid] = {.owner = IdentityOf(pod, {}),
                                     .requirements = pod.requirements,
                                     .node = &node,
                                     .allocations = std::move(allocations),
                                     .changed_at = now_};
  Count(move, +1);
}

void Cache::UpdateMove(const std::string& uid, std::string replacement) {
  PodMove& move = moves_.at(uid);
  move.replacement = std::move(replacement);
  move.changed_at = now_;
}

void Cache::EndMove(const std::string& uid) {
  const auto entry = moves_.find(uid);
  if (entry == moves_.end()) return;
  Count(entry->second, -1);
  moves_.erase(entry);
}

void Cache::Count(PodMove& move, int sign) {
  NodeInfo& node = Writable(*move.node);
  if (sign > 0)
    move.footprint =
        FootprintOf(*move.requirements, move.allocations, node.offer.devices, /*init_done=*/false);
  node.requested.Add(*move.requirements, move.footprint, sign);
  node.summary = Summarise(node.offer, node.requested);
  NoteChange(node);
}

}  // namespace amvgpu
