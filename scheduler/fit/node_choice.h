// Which of the nodes where a pod fits it likes best.
#pragma once

#include <queue>
#include <vector>

#include "scheduler/fit/fit.h"

namespace amvgpu {

// The lower, the better.
struct NodeRank {
  std::pair<bool, std::int64_t> device_size;  // for a request with no size; see SizeRankOf
  bool opens_device = false;                  // for a pod that is packed
  double load = 0;                            // by its node policy

  auto operator<=>(const NodeRank&) const = default;
};

// Keeps the best of the nodes that it is offered.
class NodeChoice {
 public:
  NodeChoice(const Simulation& simulation, const Search& search);

  // False if the node is surely too full, or no better than the best so far. It is cheap.
  bool MightTake(const NodeInfo& node) const;
  // The same for all of its nodes, as the cache has them.
  bool MightTake(const NodeGroup& group) const;
  // The pod's devices must fit the node.
  void Offer(const NodeInfo& node);

  const NodeInfo* best() const { return best_; }

 private:
  bool Beats(const NodeRank& rank, const NodeInfo& node) const;

  const Simulation& simulation_;
  const Search& search_;
  const Request* first_;  // the pod's first request for devices, or null
  const NodeInfo* best_ = nullptr;
  NodeRank best_rank_;
};

// The preferred node of those where it fits, or null.
const NodeInfo* BestNode(const Simulation& simulation, const Search& search);

// BestNode for many equal pods in a row, without a look at every node for each.
class NodeRanking {
 public:
  NodeRanking(const Simulation& simulation, const Search& search);

  const NodeInfo* Best();
  // Call it for each node that has changed in the simulation.
  void Reconsider(const NodeInfo& node);

 private:
  struct Entry {
    NodeRank rank;
    const NodeInfo* node;
    int version;
    bool is_exact;

    bool operator>(const Entry& other) const;
  };

  const Simulation& simulation_;
  const Search& search_;
  const Request* first_;
  std::vector<int> versions_;  // by NodeInfo::index; older entries are void
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heap_;
};

}  // namespace amvgpu
