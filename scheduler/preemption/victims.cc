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
  const VictimRanker& ranker;
  Time now;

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
        return a < b;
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
  struct Candidate : RankedVictim {
    std::vector<size_t> devices;  // on this node
    double size = 0;              // in devices
  };

  static double ShareOf(std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
  }

  std::vector<Candidate> ListCandidates() const {
    std::vector<const Workload*> workloads;
    for (const PodInfo* pod : node_.pods) {
      const Workload* const workload = pod->workload;
      if ((workload->pods.size() == 1 || !Contains(workloads, workload)) &&
          query_.MayEvict(simulation_, *workload, node_))
        workloads.push_back(workload);
    }
    std::vector<Candidate> candidates;
    candidates.reserve(workloads.size());
    for (const RankedVictim& victim : query_.ranker.Sort(workloads)) candidates.push_back({victim});
    for (const PodInfo* pod : node_.pods) {
      Candidate* const candidate = FindBy(candidates, &Candidate::workload, pod->workload);
      if (candidate == nullptr) continue;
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
      for (const size_t device : candidate.devices) costs[device].Add(candidate);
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
        trial.KeepOnlyNeededVictims([&](const Workload&) { return FitsIn(trial); });
        return offer(trial.victims());
      }
    }
  }

  const Simulation& simulation_;
  const VictimQuery& query_;
  const NodeInfo& node_;
  std::vector<Candidate> candidates_;
};

std::optional<PreemptionCost> CheapestVictimOn(const Simulation& simulation,
                                               const VictimQuery& query, const NodeInfo& node) {
  std::optional<PreemptionCost> least;
  for (const PodInfo* pod : node.pods) {
    PreemptionCost alone;
    alone.Add(query.ranker.Rank(*pod->workload));
    if ((!least || alone < *least) && query.MayEvict(simulation, *pod->workload, node))
      least = alone;
  }
  return least;
}

// Evictions elsewhere can end a queue's borrowing, and so protect its other workloads.
bool AreStillAllowed(const Simulation& simulation, const VictimQuery& query, const NodeInfo& node,
                     const std::vector<const Workload*>& victims) {
  Simulation trial = simulation.Fork();
  for (const Workload* victim : victims) {
    if (!query.MayEvict(trial, *victim, node)) return false;
    trial.Remove(*victim);
  }
  return !WhyNoRoom(query.search, node, trial.RequestedOn(node));
}

}  // namespace

VictimSearch::VictimSearch(const Simulation& simulation, const Search& search,
                           const PodInfo& preemptor, const VictimPolicy& policy)
    : simulation_(simulation),
      search_(search),
      preemptor_(preemptor),
      policy_(policy),
      versions_(simulation.cache().nodes().size()) {
  const VictimRanker ranker = Ranker();
  std::vector<Entry> all;
  all.reserve(versions_.size());
  const std::optional<std::int64_t> below = policy.OnlyBelowPriority();
  const auto may_have_victims = [&](const LowestRank& lowest) {
    return !below || lowest.priority < *below || lowest.some_leave ||
           lowest.idleness == Idleness::kTimedOut;
  };
  for (const auto& node : simulation.cache().nodes()) {
    if (!node->pods.empty() && may_have_victims(LowestRankOn(*node)))
      all.push_back({ranker.LeastCostOn(*node), node.get()});
  }
  open_ = Heap({}, std::move(all));
}

void VictimSearch::Reconsider(const NodeInfo& node) {
  if (!node.uid.empty()) open_.push({Ranker().LeastCostOn(node), &node, ++versions_[node.index]});
}

void VictimSearch::DropOutdated(Heap& heap) const {
  while (!heap.empty() && heap.top().version != versions_[heap.top().node->index]) heap.pop();
}

bool VictimSearch::ExamineMostPromising(const VictimRanker& ranker) {
  const VictimQuery query{search_, preemptor_, policy_, ranker, simulation_.cache().now()};
  Entry entry = open_.top();
  open_.pop();
  const NodeInfo& node = *entry.node;
  if (!entry.is_refined) {
    if (node.uid.empty() || WhyNodeIsRuledOut(search_, node) ||
        Contains(preemptor_.scheduling->spared, node.name))
      return false;
    if (const auto least = CheapestVictimOn(simulation_, query, node))
      open_.push({*least, &node, entry.version, true});
    return false;
  }
  const bool could_fit =
      NodeSearch(simulation_, query, node).Run([&](const std::vector<const Workload*>& victims) {
        const PreemptionCost cost = ranker.CostOf(victims);
        if (entry.round == round_ && !(cost < entry.cost)) return;
        entry.cost = cost;
        entry.round = round_;
        entry.victims = victims;
      });
  if (entry.round == round_) solved_.push(std::move(entry));
  return could_fit;
}

std::optional<Victims> VictimSearch::Next() {
  ++round_;
  const VictimRanker ranker = Ranker();
  const VictimQuery query{search_, preemptor_, policy_, ranker, simulation_.cache().now()};
  for (size_t compared = 0;;) {
    DropOutdated(open_);
    DropOutdated(solved_);
    if (!open_.empty() && (solved_.empty() || (compared < kMaxNodesCompared &&
                                               open_.top().cost < solved_.top().cost))) {
      compared += ExamineMostPromising(ranker) ? 1 : 0;
      continue;
    }
    if (solved_.empty()) return std::nullopt;
    Entry best = solved_.top();
    solved_.pop();
    if (best.round != round_) {
      if (!AreStillAllowed(simulation_, query, *best.node, best.victims)) {
        Reconsider(*best.node);
        continue;
      }
      best.round = round_;
      const PreemptionCost before = std::exchange(best.cost, ranker.CostOf(best.victims));
      if (before < best.cost && compared++ < kMaxNodesCompared) {
        solved_.push(std::move(best));
        continue;
      }
    }
    return Victims{best.node, std::move(best.victims)};
  }
}

}  // namespace amvgpu
