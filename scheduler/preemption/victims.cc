#include "scheduler/preemption/victims.h"

#include <algorithm>
#include <queue>

#include "base/collections.h"

namespace amvgpu {
namespace {

// Bounds the time of one search on a large cluster. The most promising nodes go first.
constexpr size_t kMaxNodesCompared = 64;

// One pod's question.
struct VictimQuery {
  const Search& search;
  const PodInfo& pod;
  const VictimPolicy& policy;
  Time now;

  const Workload& preemptor() const { return *pod.workload; }

  bool MayEvict(const Simulation& simulation, const Workload& workload,
                const NodeInfo& node) const {
    // Waiting a moment for a pod that goes anyway beats evicting another.
    const auto is_gone_soon = [&](const PodInfo* it) {
      return it->is_deleted() && it->leaves_by < now + kLeavesWithin;
    };
    return &workload != pod.workload && !simulation.IsRemoved(workload) &&
           CanLeave(workload, now) &&
           (std::ranges::all_of(workload.pods, is_gone_soon) ||
            policy.Allows(simulation, workload, node, search));
  }
};

// Gives the nodes that have a possible victim, by the least cost of one. It reads a node's pods
// only once no other node promises less.
class CandidateNodes {
 public:
  struct Entry {
    PreemptionCost least;
    size_t node;
    bool is_exact = false;

    bool operator>(const Entry& other) const {
      return std::tie(other.least, other.node) < std::tie(least, node);
    }
  };

  CandidateNodes(const Simulation& simulation, const VictimQuery& query)
      : simulation_(simulation), query_(query) {
    std::vector<Entry> all;
    all.reserve(simulation.cache().nodes().size());
    for (const auto& node : simulation.cache().nodes())
      all.push_back({LowerBoundOn(*node), all.size()});
    heap_ = Heap({}, std::move(all));
  }

  std::optional<Entry> Next() {
    while (!heap_.empty()) {
      const Entry first = heap_.top();
      heap_.pop();
      if (first.is_exact) return first;
      const NodeInfo& node = *simulation_.cache().nodes()[first.node];
      if (node.uid.empty() || WhyNodeIsRuledOut(query_.search, node) ||
          Contains(query_.pod.scheduling->spared, node.name))
        continue;
      if (const std::optional<PreemptionCost> least = CheapestVictimOn(node))
        heap_.push({*least, first.node, true});
    }
    return std::nullopt;
  }

 private:
  using Heap = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

  static PreemptionCost LowerBoundOn(const NodeInfo& node) {
    const LowestRank& lowest = LowestRankOn(node);
    if (lowest.some_leave) return {};
    return {.top_priority = lowest.priority, .pods = 1, .oldest = lowest.admitted};
  }

  std::optional<PreemptionCost> CheapestVictimOn(const NodeInfo& node) const {
    std::optional<PreemptionCost> least;
    for (const PodInfo* pod : node.pods) {
      PreemptionCost alone;
      alone.Add(*pod->workload, query_.preemptor(), query_.now);
      if ((!least || alone < *least) && query_.MayEvict(simulation_, *pod->workload, node))
        least = alone;
    }
    return least;
  }

  const Simulation& simulation_;
  const VictimQuery& query_;
  Heap heap_;
};

// Finds sets of victims on one node.
class NodeSearch {
 public:
  using Offer = std::function<void(const std::vector<const Workload*>&)>;

  NodeSearch(const Simulation& simulation, const VictimQuery& query, const NodeInfo& node)
      : simulation_(simulation), query_(query), node_(node), candidates_(ListCandidates()) {}

  // Returns whether the pod could fit there at all.
  bool Run(const Offer& offer) {
    if (!FitsWithoutAny()) return false;
    // Taking the newest first loses the least work, and taking the largest first evicts the fewest.
    for (const bool largest_first : {false, true}) {
      const auto goes_first = [&](const Candidate& a, const Candidate& b) {
        if (largest_first && a.rank == b.rank && a.size != b.size) return a.size > b.size;
        return IsEvictedBefore(a.rank, *a.workload, b.rank, *b.workload);
      };
      if (largest_first && std::ranges::is_sorted(candidates_, goes_first)) break;
      std::ranges::sort(candidates_, goes_first);
      std::vector<size_t> devices = DevicesByCost();
      // Each device gets its turn at the front, followed by the cheapest others.
      for (size_t turn = 0; turn < devices.size(); ++turn) {
        std::swap(devices[0], devices[turn]);
        Try(devices, offer);
      }
      Try({}, offer);
    }
    return true;
  }

 private:
  struct Candidate {
    const Workload* workload;
    VictimRank rank;
    std::vector<size_t> devices;  // on this node
    double size = 0;              // in devices
  };

  static double ShareOf(std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
  }

  std::vector<Candidate> ListCandidates() const {
    std::vector<Candidate> candidates;
    for (const PodInfo* pod : node_.pods) {
      const Workload* const workload = pod->workload;
      Candidate* candidate =
          workload->pods.size() > 1 ? FindBy(candidates, &Candidate::workload, workload) : nullptr;
      if (candidate == nullptr) {
        if (!query_.MayEvict(simulation_, *workload, node_)) continue;
        candidate = &candidates.emplace_back(
            Candidate{workload, RankOf(*workload, query_.preemptor(), query_.now)});
      }
      for (const auto& [position, usage] : pod->footprint.devices) {
        const Device& device = node_.offer.devices[position];
        candidate->devices.push_back(position);
        candidate->size += std::max(ShareOf(usage.memory.count, device.memory.count),
                                    ShareOf(usage.cus.count, device.cus.count));
      }
    }
    return candidates;
  }

  bool FitsIn(const Simulation& simulation) const {
    return !WhyNoRoom(query_.search, node_, simulation.RequestedOn(node_));
  }

  bool FitsWithoutAny() const {
    Simulation emptied = simulation_.Fork();
    for (const Candidate& candidate : candidates_) emptied.Remove(*candidate.workload);
    return FitsIn(emptied);
  }

  std::vector<size_t> DevicesByCost() const {
    std::map<size_t, PreemptionCost> costs;
    for (const Candidate& candidate : candidates_) {
      for (const size_t device : candidate.devices)
        costs[device].Add(*candidate.workload, query_.preemptor(), query_.now);
    }
    std::vector<size_t> devices;
    devices.reserve(costs.size());
    for (const auto& [device, cost] : costs) devices.push_back(device);
    std::stable_sort(devices.begin(), devices.end(),
                     [&](size_t a, size_t b) { return costs[a] < costs[b]; });
    return devices;
  }

  // Removes those on `devices`, device by device, and then all others, until the pod fits.
  void Try(const std::vector<size_t>& devices, const Offer& offer) const {
    Simulation trial = simulation_.Fork();
    for (size_t turn = 0; turn <= devices.size(); ++turn) {
      // Once the devices fit, CPU or memory is lacking, and any pod on the node can give that.
      if (!WhyNoDevices(query_.search, node_, trial.RequestedOn(node_))) turn = devices.size();
      for (const Candidate& candidate : candidates_) {
        if (turn < devices.size() && !Contains(candidate.devices, devices[turn])) continue;
        if (!query_.MayEvict(trial, *candidate.workload, node_)) continue;
        trial.Remove(*candidate.workload);
        if (!FitsIn(trial)) continue;
        trial.KeepOnlyNeededVictims([&] { return FitsIn(trial); });
        return offer(trial.victims());
      }
    }
  }

  const Simulation& simulation_;
  const VictimQuery& query_;
  const NodeInfo& node_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::optional<Victims> FindVictims(const Simulation& simulation, const Search& search,
                                   const PodInfo& preemptor, const VictimPolicy& policy) {
  const VictimQuery query{search, preemptor, policy, simulation.cache().now()};
  CandidateNodes nodes(simulation, query);
  std::optional<Victims> best;
  PreemptionCost least;
  size_t compared = 0;
  while (const auto next = nodes.Next()) {
    if (best && (compared >= kMaxNodesCompared || !(next->least < least))) break;
    const NodeInfo& node = *simulation.cache().nodes()[next->node];
    const auto offer = [&](const std::vector<const Workload*>& workloads) {
      const PreemptionCost cost = CostOf(workloads, query.preemptor(), query.now);
      if (best && !(cost < least)) return;
      best = {&node, workloads};
      least = cost;
    };
    if (NodeSearch(simulation, query, node).Run(offer)) ++compared;
  }
  return best;
}

}  // namespace amvgpu
