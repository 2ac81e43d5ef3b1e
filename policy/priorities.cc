#include "policy/priorities.h"

#include "policy/evictions.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

std::optional<Victims> FindRoom(Cluster& cluster, const PodInfo& tenant, const Search& search) {
  // It was gated in case a queue governed it. The default scheduler will place it.
  if (!tenant.requirements->wants_devices() && !cluster.places_every_pod)
    return Victims{&cluster.book.nowhere()};
  if (NodeInfo* const host = BestHost(cluster.book, search)) return Victims{host};
  const Workload& workload = *tenant.workload;
  if (!workload.may_preempt || cluster.priorities.begin()->first >= workload.priority)
    return std::nullopt;
  const auto allows = [&](const Workload& other, const NodeInfo& /*host*/) {
    return other.priority < workload.priority && !other.is_governed();
  };
  return FindVictims(cluster.book, search,
                     {cluster.now, allows, tenant.scheduling->spared, &workload});
}

}  // namespace

std::optional<Explanation> AdmitByPriority(Cluster& cluster, PodInfo& tenant) {
  const Search search = SearchFor(cluster.book, tenant);
  const std::optional<Victims> found = FindRoom(cluster, tenant, search);
  if (!found) return ExplainNoRoom(cluster.book, search);
  Trial trial(cluster.book);
  for (Workload* victim : found->workloads) trial.Lift(*victim);
  cluster.book.Claim(tenant, *found->host, BookOn(search, *found->host), PodState::kNominated);
  trial.Undo();
  SetAdmitted(*tenant.workload, cluster.Now());
  const auto why = [&](const Workload& victim) {
    return Condition{"Priority",
                     fmt::format("Pre-empted by {}, whose priority {} is above this pod's {}",
                                 tenant.name.Text(), tenant.workload->priority, victim.priority)};
  };
  StartHold(cluster, tenant, Displace(cluster, found->workloads, why));
  return std::nullopt;
}

void MoveToFreeRoom(Cluster& cluster, PodInfo& tenant) {
  cluster.book.Count(tenant, -1);
  const Search search = SearchFor(cluster.book, tenant);
  NodeInfo* const host = BestHost(cluster.book, search);
  std::string allocated = host == nullptr ? "" : BookOn(search, *host);
  cluster.book.Count(tenant, +1);
  if (host == nullptr) return;
  DropHold(cluster, tenant);
  cluster.book.Claim(tenant, *host, std::move(allocated), PodState::kNominated);
  StartHold(cluster, tenant, {});
  Requeue(cluster, *tenant.workload);
}

}  // namespace amvgpu
