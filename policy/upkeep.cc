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

void ExpireHold(Cluster& cluster, PodInfo& tenant) {
  // Between filter and bind, kube-scheduler may wait for a volume to be made.
  constexpr Time kTimeToBind = 120'000;
  SchedulingInfo& scheduling = *tenant.scheduling;
  const Time lasts =
      scheduling.passed_filter ? kTimeToBind : Time{cluster.settings.hold_seconds} * 1000;
  if (scheduling.gated || cluster.now < scheduling.since + lasts ||
      tenant.host == &cluster.book.nowhere())
    return;
  if (!tenant.requirements->wants_devices()) {
    // It is the default scheduler's now, and may be bound at any time, so it keeps its quota.
    cluster.book.Claim(tenant, cluster.book.nowhere(), "", PodState::kAssumed);
    cluster.book.NoteNewRoom();
    return Enrol(cluster, tenant);
  }
  if (!scheduling.passed_filter && !Contains(scheduling.spared, tenant.host->name))
    scheduling.spared.push_back(tenant.host->name);
  scheduling.offered.clear();
  scheduling.needs_waking = true;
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
    SchedulingInfo* const scheduling = tenant->scheduling.get();
    if (scheduling != nullptr && !scheduling->gated && tenant->requirements->wants_devices())
      scheduling->needs_waking = scheduling->rejected;
    if (tenant->shows_waiting || scheduling != nullptr) cluster.routine.emplace(0, uid);
  }
}

void Tick(Cluster& cluster) {
  Refresh(cluster);
  for (const auto& [uid, tenant] : cluster.tenants) {
    if (tenant->stage == PodState::kNominated) ReviewHold(cluster, *tenant);
    if (tenant->stage == PodState::kAssumed) ExpireHold(cluster, *tenant);
    ReviewEviction(cluster, *tenant);
    if (tenant->deleting && !IsLeaving(*tenant, cluster.now) && !std::exchange(tenant->stuck, true))
      Enrol(cluster, *tenant);
    if (tenant->scheduling != nullptr)
      EndRest(cluster, *tenant->workload, tenant->scheduling->rests_until);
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
  std::set<const OwnerInfo*> used;
  for (const auto& [uid, tenant] : cluster.tenants) used.insert(tenant->origin);
  std::erase_if(cluster.origins, [&](const OwnerInfo& origin) { return !used.contains(&origin); });
}

}  // namespace amvgpu
