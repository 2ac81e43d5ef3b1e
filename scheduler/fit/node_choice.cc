#include "scheduler/fit/node_choice.h"

#include <algorithm>

namespace amvgpu {
namespace {

const Request* FirstRequestOf(const Search& search) {
  const auto* const first = FindIf(search.requirements.gpus.containers,
                                   [](const auto& it) { return it.request.devices > 0; });
  return first == nullptr ? nullptr : &first->request;
}

// Never worse than the true rank. Nothing if the node is surely too full.
std::optional<NodeRank> BoundOfRank(const Simulation& simulation, const Search& search,
                                    const Request* first, const NodeInfo& node) {
  if (node.uid.empty()) return std::nullopt;
  // The most free CPU, as for the default scheduler, which will place it.
  if (first == nullptr)
    return NodeRank{.load = static_cast<double>(simulation.RequestedOn(node).resources.amounts[0] -
                                                node.resources.amounts[0])};
  const NodeSummary summary = simulation.SummaryOf(node);
  if (!summary.headroom.MightTake(*first)) return std::nullopt;
  const bool packs = search.packing == Packing::kAcrossNodes;
  NodeRank rank{
      .opens_device = packs && first->has_size() && !summary.headroom_in_use.MightTake(*first),
      .load = search.requirements.gpus.preferences.spread_over_nodes && !packs ? summary.fullness
                                                                               : -summary.fullness};
  if (!first->has_size())
    rank.device_size = {!summary.has_idle_card, -summary.headroom.memory.count};
  return rank;
}

NodeRank ExactRank(const Simulation& simulation, const Search& search, const Request* first,
                   const NodeInfo& node, NodeRank bound) {
  if (first == nullptr ||
      (first->has_size() && (search.packing != Packing::kAcrossNodes || bound.opens_device)))
    return bound;
  const Allocations allocations = AllocateOn(simulation, search, node);
  for (const DeviceShare& share :
       FindIf(allocations, [](const Allocation& it) { return !it.shares.empty(); })->shares) {
    const Device* const device = FindBy(node.offer.devices, &Device::id, share.id);
    if (first->has_size()) {
      bound.opens_device |=
          simulation.RequestedOn(node).devices[device - node.offer.devices.data()].slots == 0;
    } else {
      bound.device_size = std::max(bound.device_size, SizeRankOf(*device));
    }
  }
  return bound;
}

// kube-scheduler shuffles the nodes, so ties go by name: a burst then fills one node.
bool RanksBefore(const NodeRank& rank_a, const NodeInfo& a, const NodeRank& rank_b,
                 const NodeInfo& b) {
  return rank_a != rank_b ? rank_a < rank_b : a.name < b.name;
}

}  // namespace

NodeChoice::NodeChoice(const Simulation& simulation, const Search& search)
    : simulation_(simulation), search_(search), first_(FirstRequestOf(search)) {}

bool NodeChoice::Beats(const NodeRank& rank, const NodeInfo& node) const {
  return best_ == nullptr || RanksBefore(rank, node, best_rank_, *best_);
}

bool NodeChoice::MightTake(const NodeInfo& node) const {
  const std::optional<NodeRank> bound = BoundOfRank(simulation_, search_, first_, node);
  return bound && Beats(*bound, node);
}

void NodeChoice::Offer(const NodeInfo& node) {
  const NodeRank bound = BoundOfRank(simulation_, search_, first_, node).value_or(NodeRank());
  if (!Beats(bound, node)) return;
  const NodeRank rank = ExactRank(simulation_, search_, first_, node, bound);
  if (!Beats(rank, node)) return;
  best_ = &node;
  best_rank_ = rank;
}

const NodeInfo* BestNode(const Simulation& simulation, const Search& search) {
  NodeChoice choice(simulation, search);
  for (const auto& node : simulation.cache().nodes()) {
    if (choice.MightTake(*node) && !WhyNoFit(search, *node, simulation)) choice.Offer(*node);
  }
  return choice.best();
}

bool NodeRanking::Entry::operator>(const Entry& other) const {
  return RanksBefore(other.rank, *other.node, rank, *node);
}

NodeRanking::NodeRanking(const Simulation& simulation, const Search& search)
    : simulation_(simulation),
      search_(search),
      first_(FirstRequestOf(search)),
      versions_(simulation.cache().nodes().size()) {
  for (const auto& node : simulation.cache().nodes()) Reconsider(*node);
}

void NodeRanking::Reconsider(const NodeInfo& node) {
  if (node.uid.empty()) return;
  const int version = ++versions_[node.index];
  if (const auto bound = BoundOfRank(simulation_, search_, first_, node))
    heap_.push({*bound, &node, version, false});
}

const NodeInfo* NodeRanking::Best() {
  while (!heap_.empty()) {
    Entry entry = heap_.top();
    const bool fits = entry.version == versions_[entry.node->index] &&
                      !WhyNoFit(search_, *entry.node, simulation_);
    if (fits && entry.is_exact) return entry.node;
    heap_.pop();
    if (!fits) continue;
    entry.rank = ExactRank(simulation_, search_, first_, *entry.node, entry.rank);
    entry.is_exact = true;
    heap_.push(entry);
  }
  return nullptr;
}

}  // namespace amvgpu
