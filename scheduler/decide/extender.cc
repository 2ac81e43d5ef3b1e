#include "scheduler/decide/extender.h"

#include <algorithm>

#include "base/collections.h"
#include "scheduler/decide/backfill.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/preemption/cost.h"

namespace amvgpu {
namespace {

std::vector<const Workload*> KnownVictims(const Cache& cache, const Proposal& proposal) {
  std::vector<const Workload*> victims;
  for (const std::string& uid : proposal.victims) {
    const PodInfo* const victim = cache.FindPod(uid);
    if (victim != nullptr && !Contains(victims, victim->workload))
      victims.push_back(victim->workload);
  }
  return victims;
}

Simulation SimulationFor(const Cache& cache, const PodInfo& pod) {
  Simulation simulation(cache);
  simulation.Without(pod);
  simulation.WithoutMoveTo(pod);
  if (!pod.workload->has_obstacle() && pod.scheduling->pin == nullptr)
    HeedBackfill(simulation, {{&pod}});
  return simulation;
}

// kube-scheduler names the nodes that it offers now, whatever it has offered before.
Search SearchAnywhere(const Simulation& simulation, const PodInfo& pod,
                      const PodRequirements& requirements) {
  Search search = SearchFor(simulation, pod, requirements);
  search.offered = nullptr;
  return search;
}

}  // namespace

NodeFilter::NodeFilter(const Cache& cache, const PodInfo& pod)
    : pod_(pod),
      simulation_(SimulationFor(cache, pod)),
      confined_(pod.workload->queue != nullptr && pod.state == PodState::kAssumed
                    ? std::optional(Confine(cache, pod))
                    : std::nullopt),
      search_(SearchAnywhere(simulation_, pod, confined_ ? *confined_ : *pod.requirements)),
      choice_(simulation_, search_) {}

std::optional<FitError> NodeFilter::WhyNot(const NodeInfo* node) const {
  if (node == nullptr) return FitError{"node unregistered"};
  if (IsAssumedOn(node)) return std::nullopt;
  if (pod_.state >= PodState::kBinding) return FitError{"the pod is being bound to another node"};
  if (pod_.workload->needs_admission() &&
      (pod_.state != PodState::kAssumed || (pod_.workload->has_obstacle() && !confined_)))
    return FitError{"node(s) must wait for the pod's quota"};
  // kube-scheduler has checked the pod's own rules, but not its queue's.
  if (confined_ || !node->project.empty()) {
    if (const auto error = WhyNodeIsRuledOut(search_, *node)) return error;
  }
  const auto error = WhyNoDevices(search_, *node, simulation_.RequestedOn(*node));
  return error && node == pod_.node
             ? FitError{"node(s) have pre-empted pods that are still stopping"}
             : error;
}

void NodeFilter::Offer(const NodeInfo& node) {
  if (IsAssumedOn(&node)) reserved_ = &node;
  if (reserved_ == nullptr) choice_.Offer(node);
}

std::optional<Assume> NodeFilter::MoveTo(const NodeInfo& node) const {
  if (IsAssumedOn(&node)) return std::nullopt;
  return Assume{{&pod_, &node, AllocateOn(simulation_, search_, node)}};
}

std::optional<Nominate> ChooseProposal(const Cache& cache, const PodInfo& pod,
                                       std::vector<Proposal> proposals) {
  const Workload& workload = *pod.workload;
  // kube-scheduler knows nothing of quotas.
  if (workload.assignment().left_to_kueue ||
      (workload.needs_admission() && pod.state == PodState::kPending))
    return std::nullopt;
  std::erase_if(proposals, [&](const Proposal& it) {
    return std::ranges::any_of(KnownVictims(cache, it), [](const Workload* victim) {
      return victim->is_governed() || victim->is_gang();
    });
  });
  if (pod.state == PodState::kAssumed) {
    // Its devices are free, but CPU has been taken since, or a port or a neighbour is in the way.
    const Proposal* const there = FindBy(proposals, &Proposal::node, pod.node->name);
    if (there == nullptr) return std::nullopt;
    return Nominate{{&pod, pod.node, pod.allocations}, there->victims};
  }
  const Simulation before = SimulationFor(cache, pod);
  const VictimRanker ranker(before, workload);
  const auto cost = [&](const Proposal& it) {
    return std::tuple(it.broken_budgets, ranker.CostOf(KnownVictims(cache, it)),
                      std::string_view(it.node));
  };
  std::sort(proposals.begin(), proposals.end(),
            [&](const Proposal& a, const Proposal& b) { return cost(a) < cost(b); });
  for (const Proposal& proposal : proposals) {
    const NodeInfo* const node = cache.FindNode(proposal.node);
    if (node == nullptr || Contains(pod.scheduling->spared, proposal.node)) continue;
    Simulation simulation = before.Fork();
    for (const Workload* victim : KnownVictims(cache, proposal)) simulation.Remove(*victim);
    const Search search = SearchFor(simulation, pod, *pod.requirements);
    if (!WhyNoDevices(search, *node, simulation.RequestedOn(*node)))
      return Nominate{{&pod, node, AllocateOn(simulation, search, *node)}, proposal.victims};
  }
  return std::nullopt;
}

}  // namespace amvgpu
