#include "scheduler/cache/elasticity_rules.h"

#include <algorithm>

namespace amvgpu {

const char* WhyNeverMovable(const PodInfo& pod, const QueueAssignment& assignment) {
  if (!pod.can_be_moved) return "no controller would replace it with a pod that has its own slice";
  if (!assignment.gang.kind.empty()) return "it belongs to a gang";
  if (assignment.left_to_kueue) return "Kueue admits its replacement";
  return assignment.is_preemptible ? nullptr : "it is not preemptible";
}

const char* WhyNeverBursts(const PodInfo& pod, const QueueAssignment& assignment) {
  const auto is_of_claim = [](const GpuRequests::Part& it) { return it.request.of_claim; };
  if (std::ranges::any_of(pod.requirements->gpus.containers, is_of_claim))
    return "it has claims of its own, whose sizes cannot change";
  if (assignment.left_to_kueue) return "Kueue keeps its quota";
  return assignment.is_preemptible ? nullptr
                                   : "it is not preemptible, and bursting can get a pod evicted";
}

bool IsResized(const PodInfo& pod) {
  if (!pod.resize) return false;
  const auto is_under_way = [](const auto& status) { return status && status->is_resizing(); };
  return pod.resize->object.is_resized || is_under_way(pod.resize->written) ||
         is_under_way(pod.resize->unwritten);
}

bool IsKnownIdle(const PodInfo& pod) {
  // A plugin that cannot resize does not report activity either.
  return pod.idle_since != 0 && pod.node->plugin != PluginState::kNotReady && pod.node->resizes;
}

}  // namespace amvgpu
