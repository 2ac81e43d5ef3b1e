// The pod that asks a node autoscaler for a GPU node. It is never scheduled, and never runs.
#pragma once

#include "api/resources.h"
#include "api/selectors.h"
#include "base/json.h"

namespace amvgpu {

struct Placeholder {
  NodeRules rules;
  int cards = 0;
  ResourceList resources;
  // False if no node that exists shows how many cards a new one has. The autoscaler then knows.
  bool needs_own_node = false;
};

// The value of its label app.kubernetes.io/component.
inline constexpr const char* kPlaceholderComponent = "placeholder";

json::object PlaceholderSpec(const Placeholder& placeholder);

// What kube-scheduler would write. Both autoscalers act only on pods that have it.
json::object UnschedulableStatus();

}  // namespace amvgpu
