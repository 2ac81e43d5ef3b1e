#include "policy/upkeep.h"

#include "base/collections.h"
#include "policy/evictions.h"
#include "policy/holds.h"
#include "policy/quota/gangs.h"
#include "policy/quota/membership.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

void EndRest(Cluster& cluster, Workload& workload, Time& rests_until) {
  if (rests_until == 0 || cluster.now < rests_until) return;
  rests_until = 0;
  Requeue(cluster, workload);
}

void ExpireHold(Cluster& cluster, Tenant& tenant) {
  // Between filter and bind, kube-scheduler may wait for a volume to be made.
  constexpr Time kTimeToBind = 120'000;
  Application& application = *tenant.application;
  const Time lasts =
      application.passed_filter ? kTimeToBind : Time{cluster.settings.hold_seconds} * 1000;
  if (application.gated || cluster.now < application.since + lasts ||
      tenant.host == &cluster.book.nowhere())
    return;
  if (!tenant.ask->wants_cards()) {
    // It is the default scheduler's now, and may be bound at any time, so it keeps its quota.
    cluster.book.Claim(tenant, cluster.book.nowhere(), "", Stage::kCleared);
    cluster.book.NoteNewRoom();
    return Enrol(cluster, tenant);
  }
  if (!application.passed_filter && !Contains(application.spared, tenant.host->name))
    application.spared.push_back(tenant.host->name);
  application.offered.clear();
  application.needs_waking = true;
  cluster.urgent.emplace(cluster.now, tenant.uid);
  DropHold(cluster, tenant);
}

}  // namespace

void StartLeading(Cluster& cluster) {
  cluster.leading = true;
  Refresh(cluster);
  cluster.book.NoteNewRoom();
  for (const auto& [uid, tenant] : cluster.tenants) {
    // Only kube-scheduler can say where a pod that has passed the gate may go.
    Application* const application = tenant->application.get();
    if (application != nullptr && !application->gated && tenant->ask->wants_cards())
      application->needs_waking = application->rejected;
    if (tenant->shows_waiting || application != nullptr) cluster.routine.emplace(0, uid);
  }
}

void Tick(Cluster& cluster) {
  Refresh(cluster);
  for (const auto& [uid, tenant] : cluster.tenants) {
    if (tenant->stage == Stage::kHeld) ReviewHold(cluster, *tenant);
    if (tenant->stage == Stage::kCleared) ExpireHold(cluster, *tenant);
    ReviewEviction(cluster, *tenant);
    if (tenant->deleting && !IsLeaving(*tenant, cluster.now) && !std::exchange(tenant->stuck, true))
      Enrol(cluster, *tenant);
    if (tenant->application != nullptr)
      EndRest(cluster, *tenant->workload, tenant->application->rests_until);
  }
  TendWorkloads(cluster);
  // An admission can turn a queue into a borrower, and so give a waiting workload its victims.
  if (cluster.now >= cluster.retried_at + 30'000) cluster.retry_owed = true;
  for (const auto& [key, workload] : cluster.workloads)
    EndRest(cluster, *workload, workload->rests_until);
}

void Sweep(Cluster& cluster) {
  if (!cluster.leading) {
    // Only a leader works these off.
    std::erase_if(cluster.urgent, [&](const auto& it) { return !cluster.FindTenant(it.second); });
    cluster.catalog.queues_changed |=
        !std::exchange(cluster.catalog.changed_namespaces, {}).empty();
  }
  cluster.asks.ForgetUnused();
  cluster.book.ForgetUnused();
  std::set<const Origin*> used;
  for (const auto& [uid, tenant] : cluster.tenants) used.insert(tenant->origin);
  std::erase_if(cluster.origins, [&](const Origin& origin) { return !used.contains(&origin); });
}

}  // namespace amvgpu
