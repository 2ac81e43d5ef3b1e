#include "policy/verbs.h"

#include <algorithm>

#include "base/collections.h"
#include "policy/fit.h"
#include "policy/holds.h"
#include "policy/observe.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

// Judges nodes for a pod as if its own hold were not there.
class Judge {
 public:
  Judge(Cluster& cluster, Tenant& tenant)
      : book_(cluster.book), tenant_(tenant), search_{*tenant.ask} {
    if (tenant.stage == Stage::kHeld) ReviewHold(cluster, tenant);
    if (tenant.stage == Stage::kCleared && !ClaimIsSound(tenant)) DropHold(cluster, tenant);
    book_.Count(tenant_, -1);
    search_.budget = book_.BudgetOf(tenant.name.ns);
  }
  Judge(const Judge&) = delete;
  ~Judge() { book_.Count(tenant_, +1); }

  std::optional<Misfit> Check(const Host* host) const {
    if (host == nullptr) return Misfit{"node unregistered"};
    if (host == tenant_.host && tenant_.stage >= Stage::kCleared) return std::nullopt;
    if (tenant_.stage >= Stage::kBinding) return Misfit{"the pod is being bound to another node"};
    const std::optional<Misfit> misfit = CheckCards(search_, *host, host->claimed);
    return misfit && host == tenant_.host
               ? Misfit{"node(s) have pre-empted pods that are still stopping"}
               : misfit;
  }

  std::string BookOn(const Host& host) const { return amvgpu::BookOn(search_, host); }

 private:
  Book& book_;
  Tenant& tenant_;
  Search search_;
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
  if (tenant.host != nullptr) DropHold(cluster, tenant);
  cluster.book.Claim(tenant, *host, std::move(allocated), Stage::kCleared);
  tenant.application->record_hold = false;
  tenant.workload->admitted = cluster.Now();
  Advance(cluster, tenant, Stage::kCleared);
  Requeue(cluster, *tenant.workload);
  return std::nullopt;
}

// kube-scheduler's copy of a pod can be ahead of our watch, or behind its deletion.
Tenant* Meet(Cluster& cluster, const ClusterPod& pod) {
  const bool is_new = cluster.FindTenant(pod.uid) == nullptr;
  Tenant* const tenant = ObservePod(cluster, pod);
  if (tenant == nullptr || tenant->stage == Stage::kBound) return nullptr;
  if (is_new) cluster.routine.emplace(cluster.now + 2 * kBindTimeout, tenant->uid);
  return tenant;
}

void Offer(std::vector<bool>& offered, const Cluster& cluster, const Host* host) {
  offered.resize(cluster.book.hosts().size());
  if (host != nullptr) offered[host->index] = true;
}

}  // namespace

Filtered Filter(Cluster& cluster, const ClusterPod& pod,
                const std::vector<std::string_view>& nodes) {
  Tenant* const tenant = Meet(cluster, pod);
  if (tenant == nullptr || !tenant->ask->flaw.empty()) {
    return {std::vector<std::optional<size_t>>(nodes.size(), 0),
            {tenant == nullptr ? "the pod is bound or deleted already, or names another scheduler"
                               : tenant->ask->flaw}};
  }
  Filtered filtered;
  filtered.refusals.reserve(nodes.size());
  std::map<Misfit, size_t> positions;
  std::vector<bool> offered;
  size_t passed = 0;
  Host* last_passed = nullptr;
  {
    const Judge judge(cluster, *tenant);
    for (const std::string_view node : nodes) {
      // A node that our watch has not brought yet must count as offered when it comes.
      Host* host = cluster.book.FindHost(node);
      if (host == nullptr) host = &cluster.book.HostNamed(std::string(node));
      Offer(offered, cluster, host);
      std::optional<size_t>& refusal = filtered.refusals.emplace_back();
      if (const std::optional<Misfit> misfit = judge.Check(host)) {
        const auto [position, is_new] = positions.emplace(*misfit, positions.size());
        if (is_new) filtered.reasons.push_back(misfit->Text());
        refusal = position->second;
      } else {
        ++passed;
        last_passed = host;
      }
    }
  }
  Application& application = *tenant->application;
  application.passed_filter = passed > 0;
  if (passed > 0) {
    offered.clear();
    application.needs_waking = false;
  }
  if (offered != application.offered) {
    application.offered = std::move(offered);
    Requeue(cluster, *tenant->workload);
  }
  if (passed == 1) MoveTo(cluster, *tenant, last_passed);  // prioritize is not called then
  return filtered;
}

std::string Prioritize(Cluster& cluster, std::string_view uid,
                       const std::vector<std::string_view>& nodes) {
  Tenant* const tenant = cluster.FindTenant(uid);
  if (tenant == nullptr || tenant->stage >= Stage::kBinding) return "";
  Host* best = nullptr;
  for (const std::string_view node : nodes) {
    Host* const host = cluster.book.FindHost(node);
    if (host == nullptr) continue;
    if (host == tenant->host && tenant->stage == Stage::kCleared) return host->name;
    if (best == nullptr || Prefers(*tenant->ask, *host, *best)) best = host;
  }
  return best == nullptr || MoveTo(cluster, *tenant, best) ? "" : best->name;
}

std::optional<Proposal> Preempt(Cluster& cluster, const ClusterPod& pod,
                                std::vector<Proposal> proposals) {
  Tenant* const tenant = Meet(cluster, pod);
  if (tenant == nullptr || !tenant->ask->flaw.empty() || tenant->stage != Stage::kWaiting)
    return std::nullopt;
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
    for (const std::string& uid : proposal.victims) {
      Tenant* const victim = cluster.FindTenant(uid);
      if (victim != nullptr && victim->leaves_by == 0) victim->leaves_by = cluster.now;
    }
    tenant->workload->admitted = cluster.Now();
    StartHold(cluster, *tenant, proposal.victims);
    Requeue(cluster, *tenant->workload);
    return proposal;
  }
  // It lacks cards as well there. The gate can evict for both at once.
  std::vector<bool> offered = tenant->application->offered;
  for (const Proposal& proposal : proposals)
    Offer(offered, cluster, cluster.book.FindHost(proposal.node));
  if (std::exchange(tenant->application->offered, offered) != offered)
    Requeue(cluster, *tenant->workload);
  return std::nullopt;
}

StatusOr<std::string> Reserve(Cluster& cluster, std::string_view uid, std::string_view node) {
  Tenant* const tenant = cluster.FindTenant(uid);
  if (tenant == nullptr || !tenant->ask->flaw.empty())
    return Unavailable("the pod has not passed the filter");
  if (tenant->stage == Stage::kBound)
    return Error(StatusCode::kAlreadyExists, "the pod is bound to {} already", tenant->host->name);
  if (const auto misfit = MoveTo(cluster, *tenant, cluster.book.FindHost(node))) {
    return Unavailable("there is no longer room on {}: {}", node, misfit->Text());
  }
  Advance(cluster, *tenant, Stage::kBinding);
  cluster.routine.emplace(cluster.now + 2 * kBindTimeout, tenant->uid);
  return tenant->allocated;
}

}  // namespace amvgpu
