// What the parts of `explain` share.
#pragma once

#include "api/requests.h"
#include "console/explain/explain.h"

namespace amvgpu::console {

inline constexpr const char* kExceedsEveryQuota =
    "It asks for more than its queue or project can ever give, so waiting will not help.";

inline std::string LastEvent(const ExplainInputs& inputs, std::string_view reason) {
  std::string message;
  for (const EventView& event : inputs.events) {
    if (event.reason == reason) message = event.message;
  }
  return message;
}

inline Fix Doctor(std::string what, const std::string& node = "") {
  return {std::move(what), "kubectl amvgpu doctor" + (node.empty() ? "" : " --node " + node)};
}

inline Fix DeletePod(std::string what, const PodView& pod) {
  return {std::move(what), fmt::format("kubectl delete pod -n {} {}", pod.name.ns, pod.name.name)};
}

inline bool HasLimit(const PodView& pod, const char* name) {
  return FindIf(pod.containers, [&](const Container& it) { return it.limits.contains(name); }) !=
         nullptr;
}

// waiting.cc
Answer ExplainWaiting(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod);
Answer ExplainKueue(const ExplainInputs& inputs, const char* how_it_is_held);

// no_room.cc
Answer ExplainNoRoom(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod);

// placed.cc
Answer ExplainPlaced(const ClusterView& cluster, const ExplainInputs& inputs, const PodView& pod);

}  // namespace amvgpu::console
