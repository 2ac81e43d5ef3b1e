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
  Judge(Cluster& cluster, Tenant& tenant) : book_(cluster.book), tenant_(tenant) {
    if (tenant.stage == Stage::kHeld) ReviewHold(cluster, tenant);
    if (tenant.stage == Stage::kCleared && !ClaimIsSound(tenant)) DropHold(cluster, tenant);
    if (tenant.workload->queue != nullptr && tenant.stage == Stage::kCleared)
      confined_ = Confine(cluster, tenant);
    book_.Count(tenant_, -1);
    budget_ = book_.BudgetOf(tenant.name.ns);
  }
  Judge(const Judge&) = delete;
  ~Judge() { book_.Count(tenant_, +1); }

  std::optional<Misfit> Check(const Host* host) const {
    if (host == nullptr) return Misfit{"node unregistered"};
    if (host == tenant_.host && tenant_.stage >= Stage::kCleared) return std::nullopt;
    if (tenant_.stage >= Stage::kBinding) return Misfit{"the pod is being bound to another node"};
    if (tenant_.workload->needs_admission() && !confined_)
      return Misfit{"node(s) must wait for the pod's quota"};
    if (const auto misfit =
            confined_ || !host->project.empty() ? CheckNode(search(), *host) : std::nullopt)
      return misfit;
    const std::optional<Misfit> misfit = CheckCards(search(), *host, host->claimed);
    return misfit && host == tenant_.host
               ? Misfit{"node(s) have pre-empted pods that are still stopping"}
               : misfit;
  }

  std::string BookOn(const Host& host) const { return amvgpu::BookOn(search(), host); }

 private:
  Search search() const {
    return {
        .ask = confined_ ? *confined_ : *tenant_.ask, .budget = budget_, .ns = &tenant_.name.ns};
  }

  Book& book_;
  Tenant& tenant_;
  std::optional<Ask> confined_;  // once a queue has admitted it
  Budget budget_;
};

// Gives the pod a firm claim on the node, unless it does not fit there.
std::optional<Misfit> MoveTo(Cluster& cluster, Tenant& tenant, Host* host) {
  std::string allocated;
  {
    const Judge judge(cluster, tenant);
    if (const auto misfit = judge.Check(host)) return misfit;
    if (host == tenant.host && tenant.stage >= Stage::kCleared) return std::nullopt;
    allocated = judge.BookOn(*host);
  }
  const bool keeps_quota = tenant.workload->queue != nullptr;
  if (tenant.stage == Stage::kHeld) DropHold(cluster, tenant);
  if (tenant.host != nullptr) cluster.book.NoteNewRoom();
  cluster.book.Claim(tenant, *host, std::move(allocated), Stage::kCleared);
  Recharge(cluster.book, cluster.queues, tenant);
  tenant.application->record_hold = keeps_quota;
  if (!keeps_quota) SetAdmitted(*tenant.workload, cluster.Now());
  Advance(cluster, tenant, Stage::kCleared);
  Requeue(cluster, *tenant.workload);
  return std::nullopt;
}

// kube-scheduler's copy of a pod can be ahead of our watch, or behind its deletion.
Tenant* Meet(Cluster& cluster, const ClusterPod& pod) {
  Refresh(cluster);
  const bool is_new = cluster.FindTenant(pod.uid) == nullptr;
  Tenant* const tenant = ObservePod(cluster, pod);
  if (tenant == nullptr || tenant->stage == Stage::kBound) return nullptr;
  if (is_new) cluster.routine.emplace(cluster.now + 2 * kBindTimeout, tenant->uid);
  return tenant;
}

// Where its room is held, and else by the pod's node policy.
bool Outranks(const Tenant& tenant, const Host& host, const Host* other) {
  const Host* const held = tenant.stage >= Stage::kCleared ? tenant.host : nullptr;
  return other == nullptr || &host == held || (other != held && Prefers(*tenant.ask, host, *other));
}

// kube-scheduler evicts these itself.
void AwaitVictims(Cluster& cluster, Tenant& tenant, const Proposal& proposal) {
  for (const std::string& uid : proposal.victims) {
    Tenant* const victim = cluster.FindTenant(uid);
    if (victim != nullptr && victim->leaves_by == 0) cluster.book.SetLeaving(*victim, cluster.now);
  }
  SetAdmitted(*tenant.workload, cluster.Now());
  StartHold(cluster, tenant, proposal.victims);
  Requeue(cluster, *tenant.workload);
}

void Offer(std::vector<bool>& offered, const Cluster& cluster, const Host* host) {
  offered.resize(cluster.book.hosts().size());
  if (host != nullptr) offered[host->index] = true;
}

// As the old plugin ends, kubelet drops the new one for a moment, and fails any pod that arrives.
bool IsChangingPlugins(const Cluster& cluster, const Host& host) {
  return FindIf(host.tenants, [&](const Tenant* it) {
           return it->belongs_to_node && it->deleting && !it->stuck &&
                  it->name.ns == cluster.settings.own_namespace;
         }) != nullptr;
}

}  // namespace

Filtered Filter(Cluster& cluster, const ClusterPod& pod,
                const std::vector<std::string_view>& nodes) {
  Tenant* const tenant = Meet(cluster, pod);
  if (tenant == nullptr || !tenant->ask->flaw.empty()) {
    return {.refusals = std::vector<size_t>(nodes.size(), 0),
            .reasons = {tenant == nullptr
                            ? "the pod is bound or deleted already, or names another scheduler"
                            : tenant->ask->flaw}};
  }
  Filtered filtered;
  std::map<Misfit, size_t> positions;
  std::vector<bool> offered;
  Host* favourite = nullptr;
  bool needs_scores = tenant->ask->leanings.own || cluster.book.OthersLeanOn(pod.name.ns);
  {
    const Judge judge(cluster, *tenant);
    for (const std::string_view node : nodes) {
      // A node that our watch has not brought yet must count as offered when it comes.
      Host* host = cluster.book.FindHost(node);
      if (host == nullptr) host = &cluster.book.HostNamed(std::string(node));
      const std::optional<Misfit> misfit = judge.Check(host);
      if (!misfit) {
        filtered.passed.push_back(node);
        needs_scores |= host->has_soft_taint;
        if (Outranks(*tenant, *host, favourite)) favourite = host;
      } else if (favourite == nullptr) {
        Offer(offered, cluster, host);
        const auto [position, is_new] = positions.try_emplace(*misfit, positions.size());
        if (is_new) filtered.reasons.push_back(misfit->Text());
        filtered.refusals.push_back(position->second);
      }
    }
  }
  Application& application = *tenant->application;
  application.passed_filter = favourite != nullptr;
  if (favourite != nullptr) {
    filtered.refusals.clear();
    offered.clear();
    application.needs_waking = false;
  }
  if (offered != application.offered) {
    application.offered = std::move(offered);
    Requeue(cluster, *tenant->workload);
  }
  if (favourite == nullptr) return filtered;
  MoveTo(cluster, *tenant, favourite);
  if (!needs_scores) filtered.passed = {*std::find(nodes.begin(), nodes.end(), favourite->name)};
  return filtered;
}

std::string Prioritize(const Cluster& cluster, std::string_view uid) {
  const Tenant* const tenant = cluster.FindTenant(uid);
  return tenant == nullptr || tenant->host == nullptr ? "" : tenant->host->name;
}

std::optional<Proposal> Preempt(Cluster& cluster, const ClusterPod& pod,
                                std::vector<Proposal> proposals) {
  Tenant* const tenant = Meet(cluster, pod);
  if (tenant == nullptr || !tenant->ask->flaw.empty() || tenant->stage == Stage::kHeld ||
      tenant->stage == Stage::kBinding)
    return std::nullopt;
  // kube-scheduler knows nothing of quotas.
  const auto is_governed = [&](const std::string& uid) {
    return cluster.FindTenant(uid) != nullptr && cluster.FindTenant(uid)->workload->is_governed();
  };
  std::vector<bool> offered = tenant->application->offered;
  for (const Proposal& proposal : proposals)
    Offer(offered, cluster, cluster.book.FindHost(proposal.node));
  const bool awaits_quota =
      tenant->workload->is_governed() &&
      (tenant->stage == Stage::kWaiting || !tenant->workload->needs_admission());
  std::erase_if(proposals, [&](const Proposal& it) {
    return awaits_quota || FindIf(it.victims, is_governed) != nullptr;
  });
  if (tenant->stage == Stage::kCleared) {
    // Its cards are free, but CPU has been taken since, or a port or a neighbour is in the way.
    const Proposal* const there = FindBy(proposals, &Proposal::node, tenant->host->name);
    if (there == nullptr) return std::nullopt;
    AwaitVictims(cluster, *tenant, *there);
    return *there;
  }
  const auto cost = [&](const Proposal& proposal) {
    std::optional<std::int64_t> top_priority;
    for (const std::string& uid : proposal.victims) {
      if (const Tenant* const victim = cluster.FindTenant(uid))
        top_priority = std::max(top_priority, std::optional(victim->workload->priority));
    }
    return std::tuple(proposal.broken_budgets, top_priority, proposal.victims.size(),
                      std::string_view(proposal.node));
  };
  std::sort(proposals.begin(), proposals.end(),
            [&](const Proposal& a, const Proposal& b) { return cost(a) < cost(b); });

  const Search search = SearchFor(cluster.book, *tenant);
  for (const Proposal& proposal : proposals) {
    Host* const host = cluster.book.FindHost(proposal.node);
    if (host == nullptr || Contains(tenant->application->spared, proposal.node)) continue;
    Trial trial(cluster.book);
    for (const std::string& uid : proposal.victims) {
      Tenant* const victim = cluster.FindTenant(uid);
      if (victim != nullptr && !victim->workload->lifted) trial.Lift(*victim->workload);
    }
    if (CheckCards(search, *host, host->claimed)) continue;
    cluster.book.Claim(*tenant, *host, BookOn(search, *host), Stage::kHeld);
    AwaitVictims(cluster, *tenant, proposal);
    return proposal;
  }
  // It lacks cards as well there. The gate can evict for both at once.
  if (std::exchange(tenant->application->offered, offered) != offered)
    Requeue(cluster, *tenant->workload);
  return std::nullopt;
}

StatusOr<std::string> Reserve(Cluster& cluster, std::string_view uid, std::string_view node) {
  Refresh(cluster);
  Tenant* const tenant = cluster.FindTenant(uid);
  if (tenant == nullptr || !tenant->ask->flaw.empty())
    return Unavailable("the pod has not passed the filter");
  if (tenant->stage == Stage::kBound)
    return Error(StatusCode::kAlreadyExists, "the pod is bound to {} already", tenant->host->name);
  if (const auto misfit = MoveTo(cluster, *tenant, cluster.book.FindHost(node))) {
    return Unavailable("there is no longer room on {}: {}", node, misfit->Text());
  }
  if (IsChangingPlugins(cluster, *tenant->host))
    return Unavailable("the plugin on {} is being replaced; this takes a few seconds", node);
  Advance(cluster, *tenant, Stage::kBinding);
  cluster.routine.emplace(cluster.now + 2 * kBindTimeout, tenant->uid);
  return tenant->allocated;
}

}  // namespace amvgpu
