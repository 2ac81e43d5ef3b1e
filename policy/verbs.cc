#include "policy/verbs.h"

#include <algorithm>

#include "base/collections.h"
#include "policy/fit.h"
#include "policy/holds.h"
#include "policy/observe.h"
#include "policy/quota/cost.h"
#include "policy/quota/flavors.h"
#include "policy/quota/membership.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

// Judges nodes for a pod as if its own hold were not there.
class Judge {
 public:
  Judge(Cluster& cluster, PodInfo& tenant) : book_(cluster.book), tenant_(tenant) {
    if (tenant.stage == PodState::kNominated) ReviewHold(cluster, tenant);
    if (tenant.stage == PodState::kAssumed && !ClaimIsSound(tenant)) DropHold(cluster, tenant);
    if (tenant.workload->queue != nullptr && tenant.stage == PodState::kAssumed)
      confined_ = Confine(cluster, tenant);
    book_.Count(tenant_, -1);
    budget_ = book_.BudgetOf(tenant.name.ns);
  }
  Judge(const Judge&) = delete;
  ~Judge() { book_.Count(tenant_, +1); }

  std::optional<FitError> Check(const NodeInfo* host) const {
    if (host == nullptr) return FitError{"node unregistered"};
    if (host == tenant_.host && tenant_.stage >= PodState::kAssumed) return std::nullopt;
    if (tenant_.stage >= PodState::kBinding)
      return FitError{"the pod is being bound to another node"};
    if (tenant_.workload->needs_admission() && !confined_)
      return FitError{"node(s) must wait for the pod's quota"};
    if (const auto fit_error =
            confined_ || !host->project.empty() ? CheckNode(search(), *host) : std::nullopt)
      return fit_error;
    const std::optional<FitError> fit_error = CheckCards(search(), *host, host->claimed);
    return fit_error && host == tenant_.host
               ? FitError{"node(s) have pre-empted pods that are still stopping"}
               : fit_error;
  }

  std::string BookOn(const NodeInfo& host) const { return amvgpu::BookOn(search(), host); }

 private:
  Search search() const {
    return {.requirements = confined_ ? *confined_ : *tenant_.requirements,
            .quota_left = budget_,
            .ns = &tenant_.name.ns};
  }

  Book& book_;
  PodInfo& tenant_;
  std::optional<PodRequirements> confined_;  // once a queue has admitted it
  ResourceQuotaLimit budget_;
};

// Gives the pod a firm claim on the node, unless it does not fit there.
std::optional<FitError> MoveTo(Cluster& cluster, PodInfo& tenant, NodeInfo* host) {
  std::string allocated;
  {
    const Judge judge(cluster, tenant);
    if (const auto fit_error = judge.Check(host)) return fit_error;
    if (host == tenant.host && tenant.stage >= PodState::kAssumed) return std::nullopt;
    allocated = judge.BookOn(*host);
  }
  const bool keeps_quota = tenant.workload->queue != nullptr;
  if (tenant.stage == PodState::kNominated) DropHold(cluster, tenant);
  if (tenant.host != nullptr) cluster.book.NoteNewRoom();
  cluster.book.Claim(tenant, *host, std::move(allocated), PodState::kAssumed);
  Recharge(cluster.book, cluster.queues, tenant);
  tenant.scheduling->record_hold = keeps_quota;
  if (!keeps_quota) SetAdmitted(*tenant.workload, cluster.Now());
  Advance(cluster, tenant, PodState::kAssumed);
  Requeue(cluster, *tenant.workload);
  return std::nullopt;
}

// kube-scheduler's copy of a pod can be ahead of our watch, or behind its deletion.
PodInfo* Meet(Cluster& cluster, const ClusterPod& pod) {
  Refresh(cluster);
  const bool is_new = cluster.FindTenant(pod.uid) == nullptr;
  PodInfo* const tenant = ObservePod(cluster, pod);
  if (tenant == nullptr || tenant->stage == PodState::kBound) return nullptr;
  if (is_new) cluster.routine.emplace(cluster.now + 2 * kBindTimeout, tenant->uid);
  return tenant;
}

// Where its room is held, and else by the pod's node policy.
bool Outranks(const PodInfo& tenant, const NodeInfo& host, const NodeInfo* other) {
  const NodeInfo* const held = tenant.stage >= PodState::kAssumed ? tenant.host : nullptr;
  return other == nullptr || &host == held ||
         (other != held && Prefers(*tenant.requirements, host, *other));
}

// kube-scheduler evicts these itself.
void AwaitVictims(Cluster& cluster, PodInfo& tenant, const Proposal& proposal) {
  for (const std::string& uid : proposal.victims) {
    PodInfo* const victim = cluster.FindTenant(uid);
    if (victim != nullptr && victim->leaves_by == 0) cluster.book.SetLeaving(*victim, cluster.now);
  }
  SetAdmitted(*tenant.workload, cluster.Now());
  StartHold(cluster, tenant, proposal.victims);
  Requeue(cluster, *tenant.workload);
}

void Offer(std::vector<bool>& offered, const Cluster& cluster, const NodeInfo* host) {
  offered.resize(cluster.book.hosts().size());
  if (host != nullptr) offered[host->index] = true;
}

// As the old plugin ends, kubelet drops the new one for a moment, and fails any pod that arrives.
bool IsChangingPlugins(const Cluster& cluster, const NodeInfo& host) {
  return FindIf(host.tenants, [&](const PodInfo* it) {
           return it->belongs_to_node && it->deleting && !it->stuck &&
                  it->name.ns == cluster.settings.own_namespace;
         }) != nullptr;
}

}  // namespace

Filtered Filter(Cluster& cluster, const ClusterPod& pod,
                const std::vector<std::string_view>& nodes) {
  PodInfo* const tenant = Meet(cluster, pod);
  if (tenant == nullptr || !tenant->requirements->validation_error.empty()) {
    return {.refusals = std::vector<size_t>(nodes.size(), 0),
            .reasons = {tenant == nullptr
                            ? "the pod is bound or deleted already, or names another scheduler"
                            : tenant->requirements->validation_error}};
  }
  Filtered filtered;
  std::map<FitError, size_t> positions;
  std::vector<bool> offered;
  NodeInfo* favourite = nullptr;
  bool needs_scores =
      tenant->requirements->soft_constraints.own || cluster.book.OthersLeanOn(pod.name.ns);
  {
    const Judge judge(cluster, *tenant);
    for (const std::string_view node : nodes) {
      // A node that our watch has not brought yet must count as offered when it comes.
      NodeInfo* host = cluster.book.FindHost(node);
      if (host == nullptr) host = &cluster.book.HostNamed(std::string(node));
      const std::optional<FitError> fit_error = judge.Check(host);
      if (!fit_error) {
        filtered.passed.push_back(node);
        needs_scores |= host->has_soft_taint;
        if (Outranks(*tenant, *host, favourite)) favourite = host;
      } else if (favourite == nullptr) {
        Offer(offered, cluster, host);
        const auto [position, is_new] = positions.try_emplace(*fit_error, positions.size());
        if (is_new) filtered.reasons.push_back(fit_error->Text());
        filtered.refusals.push_back(position->second);
      }
    }
  }
  SchedulingInfo& scheduling = *tenant->scheduling;
  scheduling.passed_filter = favourite != nullptr;
  if (favourite != nullptr) {
    filtered.refusals.clear();
    offered.clear();
    scheduling.needs_waking = false;
  }
  if (offered != scheduling.offered) {
    scheduling.offered = std::move(offered);
    Requeue(cluster, *tenant->workload);
  }
  if (favourite == nullptr) return filtered;
  MoveTo(cluster, *tenant, favourite);
  if (!needs_scores) filtered.passed = {*std::find(nodes.begin(), nodes.end(), favourite->name)};
  return filtered;
}

std::string Prioritize(const Cluster& cluster, std::string_view uid) {
  const PodInfo* const tenant = cluster.FindTenant(uid);
  return tenant == nullptr || tenant->host == nullptr ? "" : tenant->host->name;
}

std::optional<Proposal> Preempt(Cluster& cluster, const ClusterPod& pod,
                                std::vector<Proposal> proposals) {
  PodInfo* const tenant = Meet(cluster, pod);
  if (tenant == nullptr || !tenant->requirements->validation_error.empty() ||
      tenant->stage == PodState::kNominated || tenant->stage == PodState::kBinding)
    return std::nullopt;
  // kube-scheduler knows nothing of quotas.
  const auto is_governed = [&](const std::string& uid) {
    return cluster.FindTenant(uid) != nullptr && cluster.FindTenant(uid)->workload->is_governed();
  };
  std::vector<bool> offered = tenant->scheduling->offered;
  for (const Proposal& proposal : proposals)
    Offer(offered, cluster, cluster.book.FindHost(proposal.node));
  const bool awaits_quota =
      tenant->workload->is_governed() &&
      (tenant->stage == PodState::kWaiting || !tenant->workload->needs_admission());
  std::erase_if(proposals, [&](const Proposal& it) {
    return awaits_quota || FindIf(it.victims, is_governed) != nullptr;
  });
  if (tenant->stage == PodState::kAssumed) {
    // Its cards are free, but CPU has been taken since, or a port or a neighbour is in the way.
    const Proposal* const there = FindBy(proposals, &Proposal::node, tenant->host->name);
    if (there == nullptr) return std::nullopt;
    AwaitVictims(cluster, *tenant, *there);
    return *there;
  }
  const auto cost = [&](const Proposal& proposal) {
    std::optional<std::int64_t> top_priority;
    for (const std::string& uid : proposal.victims) {
      if (const PodInfo* const victim = cluster.FindTenant(uid))
        top_priority = std::max(top_priority, std::optional(victim->workload->priority));
    }
    return std::tuple(proposal.broken_budgets, top_priority, proposal.victims.size(),
                      std::string_view(proposal.node));
  };
  std::sort(proposals.begin(), proposals.end(),
            [&](const Proposal& a, const Proposal& b) { return cost(a) < cost(b); });

  const Search search = SearchFor(cluster.book, *tenant);
  for (const Proposal& proposal : proposals) {
    NodeInfo* const host = cluster.book.FindHost(proposal.node);
    if (host == nullptr || Contains(tenant->scheduling->spared, proposal.node)) continue;
    Trial trial(cluster.book);
    for (const std::string& uid : proposal.victims) {
      PodInfo* const victim = cluster.FindTenant(uid);
      if (victim != nullptr && !victim->workload->lifted) trial.Lift(*victim->workload);
    }
    if (CheckCards(search, *host, host->claimed)) continue;
    cluster.book.Claim(*tenant, *host, BookOn(search, *host), PodState::kNominated);
    AwaitVictims(cluster, *tenant, proposal);
    return proposal;
  }
  // It lacks cards as well there. The gate can evict for both at once.
  if (std::exchange(tenant->scheduling->offered, offered) != offered)
    Requeue(cluster, *tenant->workload);
  return std::nullopt;
}

StatusOr<std::string> Reserve(Cluster& cluster, std::string_view uid, std::string_view node) {
  Refresh(cluster);
  PodInfo* const tenant = cluster.FindTenant(uid);
  if (tenant == nullptr || !tenant->requirements->validation_error.empty())
    return Unavailable("the pod has not passed the filter");
  if (tenant->stage == PodState::kBound)
    return Error(StatusCode::kAlreadyExists, "the pod is bound to {} already", tenant->host->name);
  if (const auto fit_error = MoveTo(cluster, *tenant, cluster.book.FindHost(node))) {
    return Unavailable("there is no longer room on {}: {}", node, fit_error->Text());
  }
  if (IsChangingPlugins(cluster, *tenant->host))
    return Unavailable("the plugin on {} is being replaced; this takes a few seconds", node);
  Advance(cluster, *tenant, PodState::kBinding);
  cluster.routine.emplace(cluster.now + 2 * kBindTimeout, tenant->uid);
  return tenant->allocated;
}

}  // namespace amvgpu
