// Neighbours in the cache's list of nodes, summed up so that a search can pass over them together.
#pragma once

#include <memory>
#include <span>

#include "scheduler/cache/node_info.h"

namespace amvgpu {

using NodeSpan = std::span<const std::unique_ptr<const NodeInfo>>;

struct NodeGroup {
  static constexpr size_t kSize = 32;

  // These two have the most room that any node has, and the lowest and the highest fullness.
  NodeSummary emptiest;
  NodeSummary fullest;
  const NodeInfo* first_by_name = nullptr;  // null if no node has a free slot on any device
  std::int64_t idle_share = 0;              // of the ready nodes that serve every Project

  bool operator==(const NodeGroup&) const = default;
};

NodeGroup SummariseGroup(NodeSpan nodes);

}  // namespace amvgpu
