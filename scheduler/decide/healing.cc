#include "scheduler/decide/healing.h"

#include <algorithm>

namespace amvgpu {

std::optional<Healing> DecideHealing(const Cache& cache, const PodInfo& pod) {
  std::optional<Fault> fault = WhyStuck(pod);
  if (!fault || pod.leaves_by != 0 || !IsUp(*pod.node)) return std::nullopt;
  // Only a plugin that runs would report that the fault has passed.
  if (!fault->lasting && pod.node->plugin == PluginState::kNotReady) return std::nullopt;
  using enum Healing::Action;
  if (!pod.is_replaceable || cache.now() < fault->evict_at())
    return Healing{kTell, *std::move(fault)};
  const bool all_come_back = std::ranges::all_of(pod.workload->pods, &PodInfo::is_replaceable);
  return Healing{all_come_back ? kEvictWorkload : kEvictPod, *std::move(fault)};
}

}  // namespace amvgpu
