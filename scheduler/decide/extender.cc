#include "scheduler/decide/extender.h"

#include <algorithm>

#include "base/collections.h"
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

}  // namespace

NodeFilter::NodeFilter(const Cache& cache, const PodInfo& pod) : pod_(pod), simulation_(cache) {
  if (pod.workload->queue != nullptr && pod.state == PodState::kAssumed)
    confined_ = Confine(cache, pod);
  simulation_.Without(pod);
  quota_left_ = simulation_.QuotaLeftIn(pod.name.ns);
}

Search NodeFilter::search() const {
  return {.requirements = confined_ ? *confined_ : *pod_.requirements,
          .quota_left = quota_left_,
          .ns = &pod_.name.ns};
}

std::optional<FitError> NodeFilter::WhyNot(const NodeInfo* node) const {
  if (node == nullptr) return FitError{"node unregistered"};
  if (IsAssumedOn(node)) return std::nullopt;
  if (pod_.state >= PodState::kBinding) return FitError{"the pod is being bound to another node"};
  if (pod_.workload->needs_admission() && !confined_)
    return FitError{"node(s) must wait for the pod's quota"};
  // kube-scheduler has checked the pod's own rules, but not its queue's.
  if (confined_ || !node->project.empty()) {
    if (const auto error = WhyNodeIsRuledOut(search(), *node)) return error;
  }
  const auto error = WhyNoDevices(search(), *node, simulation_.RequestedOn(*node));
  return error && node == pod_.node
             ? FitError{"node(s) have pre-empted pods that are still stopping"}
             : error;
}

bool NodeFilter::Outranks(const NodeInfo& node, const NodeInfo* other) const {
  return other == nullptr || IsAssumedOn(&node) ||
         (!IsAssumedOn(other) && Prefers(simulation_, *pod_.requirements, node, *other));
}

std::optional<Assume> NodeFilter::MoveTo(const NodeInfo& node) const {
  if (IsAssumedOn(&node)) return std::nullopt;
  return Assume{{&pod_, &node, AllocateOn(simulation_, search(), node)}};
}

std::optional<Nominate> ChooseProposal(const Cache& cache, const PodInfo& pod,
                                       std::vector<Proposal> proposals) {
  const Workload& workload = *pod.workload;
  // kube-scheduler knows nothing of quotas.
  if (workload.is_governed() && (pod.state == PodState::kPending || !workload.needs_admission()))
    return std::nullopt;
  std::erase_if(proposals, [&](const Proposal& it) {
    return std::ranges::any_of(KnownVictims(cache, it), &Workload::is_governed);
  });
  if (pod.state == PodState::kAssumed) {
    // Its devices are free, but CPU has been taken since, or a port or a neighbour is in the way.
    const Proposal* const there = FindBy(proposals, &Proposal::node, pod.node->name);
    if (there == nullptr) return std::nullopt;
    return Nominate{{&pod, pod.node, pod.allocations}, there->victims};
  }
  const auto cost = [&](const Proposal& it) {
    return std::tuple(it.broken_budgets, CostOf(KnownVictims(cache, it), workload, cache.now()),
                      std::string_view(it.node));
  };
  std::sort(proposals.begin(), proposals.end(),
            [&](const Proposal& a, const Proposal& b) { return cost(a) < cost(b); });
  for (const Proposal& proposal : proposals) {
    const NodeInfo* const node = cache.FindNode(proposal.node);
    if (node == nullptr || Contains(pod.scheduling->spared, proposal.node)) continue;
    Simulation simulation(cache);
    for (const Workload* victim : KnownVictims(cache, proposal)) simulation.Remove(*victim);
    const Search search = SearchFor(simulation, pod);
    if (!WhyNoDevices(search, *node, simulation.RequestedOn(*node)))
      return Nominate{{&pod, node, AllocateOn(simulation, search, *node)}, proposal.victims};
  }
  return std::nullopt;
}

bool IsChangingPlugins(const Cache& cache, const NodeInfo& node) {
  return std::ranges::any_of(node.pods, [&](const PodInfo* it) {
    return it->belongs_to_node && it->deletion == Deletion::kTerminating &&
           it->name.ns == cache.settings().own_namespace;
  });
}

}  // namespace amvgpu
