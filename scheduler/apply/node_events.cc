#include "scheduler/apply/node_events.h"

#include <utility>
#include <vector>

#include "scheduler/fit/fit.h"

namespace amvgpu {
namespace {

bool RulesAllow(const PodInfo& pod, const NodeInfo* node) {
  return node != nullptr && !WhyNodeIsRuledOut({.requirements = *pod.requirements}, *node);
}

// The pods past the gate that the node does not suit yet, if `object` may change that.
std::vector<const PodInfo*> ListKeptOff(const Cache& cache, const ClusterNode& object) {
  const NodeInfo* const node = cache.FindNode(object.name);
  if (node != nullptr && node->state == object.state && node->taints == object.taints &&
      node->labels == object.labels)
    return {};
  std::vector<const PodInfo*> pods;
  for (const PodInfo* pod : cache.pods_to_review()) {
    if (pod->state < PodState::kBinding && !pod->scheduling->gated &&
        pod->requirements->uses_devices() && !RulesAllow(*pod, node))
      pods.push_back(pod);
  }
  return pods;
}

}  // namespace

void ObserveNode(SchedulerState& state, const ClusterNode& object, NodeDevices offer) {
  Cache& cache = state.cache;
  // A new leader wakes all such pods.
  const std::vector<const PodInfo*> kept_off =
      state.leading ? ListKeptOff(cache, object) : std::vector<const PodInfo*>();
  if (cache.UpdateNode(object, std::move(offer))) state.queue.NoteFreeRoom();
  for (const PodInfo* pod : kept_off) {
    if (!RulesAllow(*pod, cache.FindNode(object.name))) continue;
    cache.Edit(*pod).scheduling->needs_waking = true;
    state.writes.urgent.Add(pod->uid, cache.now());
  }
}

}  // namespace amvgpu
