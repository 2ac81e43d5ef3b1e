#include "scheduler/fit/node_choice.h"

#include <algorithm>

namespace amvgpu {
namespace {

const Request* FirstRequestOf(const Search& search) {
  const auto* const first = FindIf(search.requirements.gpus.containers,
                                   [](const auto& it) { return it.request.devices > 0; });
  return first == nullptr ? nullptr : &first->request;
}

bool Spreads(const Search& search) {
  return search.requirements.gpus.preferences.spread_over_nodes &&
         search.packing != Packing::kAcrossNodes;
}

// Never worse than the true rank. Nothing if the node is surely too full.
std::optional<NodeRank> BoundOfRank(const Search& search, const Request& first,
                                    const NodeSummary& summary) {
  if (!summary.headroom.MightTake(first)) return std::nullopt;
  NodeRank rank{.opens_device = search.packing == Packing::kAcrossNodes && first.has_size() &&
                                !summary.headroom_in_use.MightTake(first),
                .load = Spreads(search) ? summary.fullness : -summary.fullness};
  if (!first.has_size())
    rank.device_size = {!summary.has_idle_card, -summary.headroom.memory.count};
  return rank;
}

std::optional<NodeRank> BoundOfRank(const Simulation& simulation, const Search& search,
                                    const Request* first, const NodeInfo& node) {
  if (node.uid.empty()) return std::nullopt;
  if (first != nullptr) return BoundOfRank(search, *first, simulation.SummaryOf(node));
  // The most free CPU, as for the default scheduler, which will place it.
  return NodeRank{.load = static_cast<double>(simulation.RequestedOn(node).resources.amounts[0] -
                                              node.resources.amounts[0])};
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

bool NodeChoice::MightTake(const NodeGroup& group) const {
  if (first_ == nullptr) return true;
  if (group.first_by_name == nullptr) return false;
  const std::optional<NodeRank> bound =
      BoundOfRank(search_, *first_, Spreads(search_) ? group.emptiest : group.fullest);
  return bound && Beats(*bound, *group.first_by_name);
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
  const auto consider = [&](const NodeInfo& node) {
    if (choice.MightTake(node) && !WhyNoFit(search, node, simulation)) choice.Offer(node);
  };
  // The groups' summaries know nothing of the simulation.
  for (const NodeInfo* node : simulation.ChangedNodes()) consider(*node);
  const Cache& cache = simulation.cache();
  for (size_t group = 0; group < cache.node_groups(); ++group) {
    if (!choice.MightTake(cache.SummaryOfGroup(group))) continue;
    for (const auto& node : cache.NodesOfGroup(group)) consider(*node);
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
