#include <algorithm>

#include "base/collections.h"
#include "scheduler/apply/apply.h"
#include "scheduler/apply/membership.h"
#include "scheduler/apply/pod_events.h"
#include "scheduler/apply/reservations.h"
#include "scheduler/apply/shared_claims.h"
#include "scheduler/scheduler.h"

namespace amvgpu {
namespace {

void MarkOffered(std::vector<bool>& offered, const Cache& cache, const NodeInfo* node) {
  offered.resize(cache.nodes().size());
  if (node != nullptr) offered[node->index] = true;
}

// In a full cluster, filtering mostly waits for memory: no node's devices are in the CPU's caches.
// Inlined, because GCC drops the call of a function that only prefetches.
[[gnu::always_inline]] inline void PrefetchDevices(const NodeInfo& node) {
  for (const Device& device : node.offer.devices) {
    __builtin_prefetch(&device.memory);
    __builtin_prefetch(&device.healthy);
  }
  for (const DeviceUsage& usage : node.requested.devices) __builtin_prefetch(&usage);
}

}  // namespace

// kube-scheduler's copy of a pod can be ahead of our watch, or behind its deletion.
const PodInfo* Scheduler::Meet(const ClusterPod& object) {
  SyncQuotas(state_);
  const bool is_new = cache().FindPod(object.uid) == nullptr;
  const PodInfo* const pod = ObservePod(state_, object);
  if (pod == nullptr || pod->state >= PodState::kBound) return nullptr;
  if (is_new) state_.writes.routine.Add(pod->uid, cache().now() + 2 * kBindTimeout);
  return pod;
}

void Scheduler::ReviewReservation(const PodInfo& pod) {
  if (pod.state == PodState::kNominated) ReviewNominations(state_, *pod.workload);
  if (pod.state == PodState::kAssumed && !ReservationIsSound(pod)) DropReservation(state_, pod);
}

void Scheduler::SetOffered(const PodInfo& pod, std::vector<bool> offered) {
  if (offered == pod.scheduling->offered) return;
  state_.cache.Edit(pod).scheduling->offered = std::move(offered);
  ReviewSparedNodes(state_, pod);
  Requeue(state_, *pod.workload);
}

Scheduler::Filtered Scheduler::Filter(const ClusterPod& object,
                                      const std::vector<std::string_view>& nodes) {
  const PodInfo* const pod = Meet(object);
  if (pod == nullptr || !pod->requirements->validation_error.empty()) {
    return {.refusals = std::vector<size_t>(nodes.size(), 0),
            .reasons = {pod == nullptr
                            ? "the pod is bound or deleted already, or names another scheduler"
                            : pod->requirements->validation_error}};
  }
  ReviewReservation(*pod);
  std::vector<const NodeInfo*> infos;
  infos.reserve(nodes.size());
  for (const std::string_view name : nodes) {
    // A node that our watch has not brought yet must count as offered when it comes.
    const NodeInfo* const node = cache().FindNode(name);
    infos.push_back(node != nullptr ? node : &state_.cache.NodeNamed(std::string(name)));
  }
  NodeFilter filter(cache(), *pod);
  Filtered filtered;
  std::map<FitError, size_t> positions;
  std::vector<bool> offered;
  bool needs_scores =
      pod->requirements->soft_constraints.own || cache().OthersHaveAffinityTo(pod->name.ns);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeInfo* const node = infos[i];
    if (filtered.passed.empty() && i + 2 < nodes.size()) PrefetchDevices(*infos[i + 2]);
    const std::optional<FitError> error = filter.WhyNot(node);
    if (!error) {
      filtered.passed.push_back(nodes[i]);
      needs_scores |= node->has_soft_taint;
      filter.Offer(*node);
    } else if (filtered.passed.empty()) {
      MarkOffered(offered, cache(), node);
      const auto [position, is_new] = positions.try_emplace(*error, positions.size());
      if (is_new) filtered.reasons.push_back(error->Text());
      filtered.refusals.push_back(position->second);
    }
  }
  const NodeInfo* const favourite = filter.favourite();
  SchedulingInfo& scheduling = *state_.cache.Edit(*pod).scheduling;
  scheduling.passed_filter = favourite != nullptr;
  SetOffered(*pod, favourite == nullptr ? std::move(offered) : std::vector<bool>());
  if (favourite == nullptr) return filtered;
  scheduling.needs_waking = false;
  if (std::optional<Assume> move = filter.MoveTo(*favourite)) Apply(state_, *std::move(move));
  filtered.refusals.clear();
  if (!needs_scores) filtered.passed = {*std::ranges::find(nodes, favourite->name)};
  return filtered;
}

std::string Scheduler::Prioritize(std::string_view uid) const {
  const PodInfo* const pod = cache().FindPod(uid);
  return pod == nullptr || pod->node == nullptr ? "" : pod->node->name;
}

std::string Scheduler::Preempt(const ClusterPod& object, const std::vector<Proposal>& proposals) {
  const PodInfo* const pod = Meet(object);
  if (pod == nullptr || !pod->requirements->validation_error.empty() ||
      pod->state == PodState::kNominated || pod->state == PodState::kBinding)
    return "";
  if (std::optional<Nominate> chosen = ChooseProposal(cache(), *pod, proposals)) {
    Apply(state_, *std::move(chosen));
    return pod->node->name;
  }
  if (pod->state != PodState::kPending) return "";
  // It lacks devices as well there. The cycle can evict for both at once.
  std::vector<bool> offered = pod->scheduling->offered;
  for (const Proposal& proposal : proposals)
    MarkOffered(offered, cache(), cache().FindNode(proposal.node));
  SetOffered(*pod, std::move(offered));
  return "";
}

StatusOr<Allocations> Scheduler::Reserve(std::string_view uid, std::string_view node_name) {
  SyncQuotas(state_);
  const PodInfo* const pod = cache().FindPod(uid);
  if (pod == nullptr || !pod->requirements->validation_error.empty())
    return Unavailable("the pod has not passed the filter");
  if (pod->state >= PodState::kBound)
    return Error(StatusCode::kAlreadyExists, "the pod is bound to {} already", pod->node->name);
  ReviewSharers(state_, pod->requirements->shared_claims);
  ReviewReservation(*pod);
  const NodeFilter filter(cache(), *pod);
  const NodeInfo* const node = cache().FindNode(node_name);
  if (const auto error = filter.WhyNot(node))
    return Unavailable("there is no longer room on {}: {}", node_name, error->Text());
  if (std::optional<Assume> move = filter.MoveTo(*node)) Apply(state_, *std::move(move));
  if (const auto error = WhyNotBindNow(*node, *pod->requirements))
    return Unavailable("{} cannot take the pod for a few seconds: {}", node_name, error->Text());
  MoveUnbound(state_, *pod, PodState::kBinding);
  state_.writes.routine.Add(pod->uid, cache().now() + 2 * kBindTimeout);
  ReviewSharers(state_, pod->requirements->shared_claims);
  return BookingOf(state_, *pod);
}

ClaimSharing Scheduler::SharingOf(std::string_view uid) const {
  const PodRequirements& requirements = *cache().FindPod(uid)->requirements;
  ClaimSharing sharing{.takes_any_allocation = requirements.own != nullptr};
  if (const Sharers* const sharers = Find(state_.sharers, requirements.shared_claims)) {
    for (const PodInfo* pod : sharers->pods) {
      if (pod->state < PodState::kBinding || pod->requirements->own != nullptr)
        sharing.followers.push_back(pod->uid);
    }
  }
  return sharing;
}

}  // namespace amvgpu
