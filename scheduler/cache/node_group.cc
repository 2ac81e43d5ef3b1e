#include "scheduler/cache/node_group.h"

#include <algorithm>

namespace amvgpu {

NodeGroup SummariseGroup(NodeSpan nodes) {
  NodeGroup group;
  float lowest_fullness = std::numeric_limits<float>::max();
  NodeSummary& most = group.fullest;
  for (const auto& node : nodes) {
    const NodeSummary& summary = node->summary;
    if (node->state == NodeState::kReady && node->project.empty())
      group.idle_share += summary.idle_share;
    if (summary.headroom == NodeSummary().headroom) continue;
    if (group.first_by_name == nullptr || node->name < group.first_by_name->name)
      group.first_by_name = node.get();
    lowest_fullness = std::min(lowest_fullness, summary.fullness);
    most.fullness = std::max(most.fullness, summary.fullness);
    most.headroom.Widen(summary.headroom);
    most.headroom_in_use.Widen(summary.headroom_in_use);
    most.has_idle_card |= summary.has_idle_card;
  }
  group.emptiest = most;
  group.emptiest.fullness = lowest_fullness;
  return group;
}

}  // namespace amvgpu
