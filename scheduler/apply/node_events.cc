#include "scheduler/apply/node_events.h"

#include <utility>
#include <vector>

#include "scheduler/cache/volumes.h"
#include "scheduler/fit/fit.h"

namespace amvgpu {
namespace {

bool HasGpus(const NodeInfo* node) { return node != nullptr && !node->offer.devices.empty(); }

bool Suits(const Cache& cache, const NodeInfo* node, const PodInfo& pod) {
  const Search search{.requirements = *pod.requirements, .volumes = VolumeAffinitiesOf(cache, pod)};
  return HasGpus(node) && !WhyNodeIsRuledOut(search, *node);
}

// Most changes of a node fail this test, which spares a look at every waiting pod.
bool MaySuitMorePods(const NodeInfo* before, const ClusterNode& object, const NodeDevices& offer) {
  if (offer.devices.empty() || object.state > NodeState::kUnschedulable) return false;
  return !HasGpus(before) || before->state != object.state || before->taints != object.taints ||
         before->labels != object.labels;
}

// The pods past the gate that the node does not suit, and that are not about to be woken anyway.
std::vector<const PodInfo*> ListKeptOff(const Cache& cache, const NodeInfo* node) {
  std::vector<const PodInfo*> pods;
  for (const PodInfo* pod : cache.pods_to_review()) {
    if (pod->state < PodState::kBinding && !pod->scheduling->gated &&
        !pod->scheduling->needs_waking && pod->requirements->uses_devices() &&
        !Suits(cache, node, *pod))
      pods.push_back(pod);
  }
  return pods;
}

}  // namespace

void ObserveNode(SchedulerState& state, const ClusterNode& object, NodeDevices offer) {
  Cache& cache = state.cache;
  const NodeInfo* const before = cache.FindNode(object.name);
  std::vector<const PodInfo*> kept_off;
  // A new leader wakes all such pods.
  if (state.leading && MaySuitMorePods(before, object, offer))
    kept_off = ListKeptOff(cache, before);
  if (cache.UpdateNode(object, std::move(offer))) state.queue.NoteFreeRoom();
  for (const PodInfo* pod : kept_off) {
    if (!Suits(cache, cache.FindNode(object.name), *pod)) continue;
    cache.Edit(*pod).scheduling->needs_waking = true;
    state.writes.urgent.Add(pod->uid, cache.now());
  }
}

}  // namespace amvgpu
