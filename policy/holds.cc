#include "policy/holds.h"

#include <algorithm>

#include "base/collections.h"
#include "policy/explain.h"
#include "policy/quota/flavors.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

void Drop(Cluster& cluster, PodInfo& tenant) {
  for (const std::string& uid : tenant.scheduling->victims) {
    PodInfo* const victim = cluster.FindTenant(uid);
    if (victim == nullptr || victim->eviction == nullptr || victim->eviction->ordered) continue;
    victim->eviction.reset();
    if (!victim->deleting) cluster.book.SetLeaving(*victim, 0);
    Requeue(cluster, *victim->workload);
  }
  Advance(cluster, tenant, PodState::kWaiting);
  tenant.seat.reset();
  tenant.scheduling->explanation.reset();
}

bool NodeStillSuits(const Cluster& cluster, const PodInfo& tenant) {
  const std::optional<PodRequirements> confined =
      tenant.workload->queue == nullptr ? std::nullopt : std::optional(Confine(cluster, tenant));
  return !CheckNode(
      {.requirements = confined ? *confined : *tenant.requirements, .ns = &tenant.name.ns},
      *tenant.host);
}

}  // namespace

bool AwaitsDecision(const PodInfo& tenant) {
  if (tenant.stage != PodState::kWaiting) return false;
  const SchedulingInfo& scheduling = *tenant.scheduling;
  return !scheduling.gated_by_others && scheduling.rests_until == 0 &&
         (scheduling.gated || !scheduling.offered.empty());
}

void LeaveLine(Cluster& cluster, Workload& workload) {
  cluster.LineOf(workload.queue).Remove(workload);
  if (workload.queue == nullptr || workload.queue->blocker != &workload) return;
  workload.queue->blocker = nullptr;
  cluster.book.NoteNewRoom();
}

void Requeue(Cluster& cluster, Workload& workload) {
  LeaveLine(cluster, workload);
  const bool started =
      FindIf(workload.pods, [](const PodInfo* it) { return IsActive(*it); }) != nullptr;
  if (std::exchange(workload.started, started) && !started) {
    workload.waits_since = cluster.now;
    workload.pods_admitted = workload.pods_started = 0;
  }
  if (workload.rests_until != 0 ||
      FindIf(workload.pods, [](const PodInfo* it) { return AwaitsDecision(*it); }) == nullptr)
    return;
  cluster.LineOf(workload.queue).Add(workload);
  cluster.stirred = true;
}

void Advance(Cluster& cluster, PodInfo& tenant, PodState stage) {
  if (stage == PodState::kWaiting) {
    cluster.book.Release(tenant);
  } else if (stage != tenant.stage) {
    cluster.book.SetStage(tenant, stage);
  }
  if (stage == PodState::kNominated) {
    cluster.held[tenant.uid] = &tenant;
  } else {
    cluster.held.erase(tenant.uid);
    tenant.scheduling->victims.clear();
  }
  tenant.scheduling->since = cluster.now;
  if (stage == PodState::kAssumed && !tenant.scheduling->offered.empty())
    tenant.scheduling->needs_waking = true;
  if (tenant.scheduling->record_hold) cluster.urgent.emplace(cluster.now, tenant.uid);
}

void SetExplanation(Cluster& cluster, PodInfo& tenant,
                    std::shared_ptr<const Explanation> explanation) {
  // The message follows every change in the cluster, so it is renewed only now and then.
  constexpr Time kBetweenReports = 30'000;
  SchedulingInfo& scheduling = *tenant.scheduling;
  scheduling.explanation = std::move(explanation);
  const Condition& wanted = scheduling.explanation->condition;
  if (wanted == scheduling.written_condition) return;
  const bool is_news = wanted.reason != scheduling.written_condition.reason;
  // A gang's other pods are usually a moment away.
  const Time earliest = wanted.reason == reasons::kWaitingForGroup ? scheduling.since + 2000 : 0;
  cluster.routine.emplace(
      std::max(earliest, scheduling.reported_at + (is_news ? 0 : kBetweenReports)), tenant.uid);
}

void StartHold(Cluster& cluster, PodInfo& tenant, const std::vector<std::string>& victims) {
  SchedulingInfo& scheduling = *tenant.scheduling;
  scheduling.record_hold = true;
  scheduling.passed_filter = false;
  scheduling.victims = victims;
  Advance(cluster, tenant, victims.empty() ? PodState::kAssumed : PodState::kNominated);
  if (victims.empty()) return;
  SetExplanation(
      cluster, tenant,
      std::make_shared<Explanation>(Condition{
          reasons::kWaitingForVictims,
          fmt::format(
              "Room is held on node {}, and is free once {} stopped.", tenant.host->name,
              victims.size() == 1 ? "1 pod has" : fmt::format("{} pods have", victims.size()))}));
}

void DropHold(Cluster& cluster, PodInfo& tenant) {
  const bool takes_others = tenant.stage == PodState::kNominated;
  for (PodInfo* member : tenant.workload->pods) {
    if (member == &tenant || (takes_others && member->stage == PodState::kNominated))
      Drop(cluster, *member);
  }
  cluster.book.NoteNewRoom();
  Requeue(cluster, *tenant.workload);
}

void ReviewHold(Cluster& cluster, PodInfo& tenant) {
  bool all_gone = true;
  for (const std::string& uid : tenant.scheduling->victims) {
    PodInfo* const victim = cluster.FindTenant(uid);
    if (victim == nullptr) continue;
    if (!IsLeaving(*victim, cluster.now)) return DropHold(cluster, tenant);
    all_gone = false;
    // A borrower could otherwise keep the card for as long as it cares to write into its spec.
    const Time latest = cluster.now + Time{cluster.settings.longest_grace_seconds + 2} * 1000;
    if (tenant.workload->queue != nullptr && victim->leaves_by > latest) {
      victim->hurried = true;
      cluster.urgent.emplace(cluster.now, uid);
    }
  }
  if (!NodeStillSuits(cluster, tenant)) return DropHold(cluster, tenant);
  if (!all_gone) return;
  if (!ClaimIsSound(tenant)) return DropHold(cluster, tenant);
  Advance(cluster, tenant, PodState::kAssumed);
}

Reservation HoldOf(const PodInfo& tenant) {
  const SchedulingInfo& scheduling = *tenant.scheduling;
  Reservation hold{.spared = scheduling.spared};
  if (tenant.host == nullptr || !scheduling.record_hold) return hold;
  hold.node = tenant.host->name;
  hold.allocated = tenant.allocated;
  hold.victims = scheduling.victims;
  if (tenant.seat != nullptr) {
    hold.queue = tenant.seat->queue;
    hold.flavors = tenant.seat->flavors;
  }
  return hold;
}

}  // namespace amvgpu
