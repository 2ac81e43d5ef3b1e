#include "policy/holds.h"

#include <algorithm>

#include "base/collections.h"
#include "policy/explain.h"
#include "policy/quota/flavors.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

void Drop(Cluster& cluster, Tenant& tenant) {
  for (const std::string& uid : tenant.application->victims) {
    Tenant* const victim = cluster.FindTenant(uid);
    if (victim == nullptr || victim->eviction == nullptr || victim->eviction->ordered) continue;
    victim->eviction.reset();
    if (!victim->deleting) cluster.book.SetLeaving(*victim, 0);
    Requeue(cluster, *victim->workload);
  }
  Advance(cluster, tenant, Stage::kWaiting);
  tenant.seat.reset();
  tenant.application->explanation.reset();
}

bool NodeStillSuits(const Cluster& cluster, const Tenant& tenant) {
  const std::optional<Ask> confined =
      tenant.workload->queue == nullptr ? std::nullopt : std::optional(Confine(cluster, tenant));
  return !CheckNode({.ask = confined ? *confined : *tenant.ask, .ns = &tenant.name.ns},
                    *tenant.host);
}

}  // namespace

bool AwaitsDecision(const Tenant& tenant) {
  if (tenant.stage != Stage::kWaiting) return false;
  const Application& application = *tenant.application;
  return !application.gated_by_others && application.rests_until == 0 &&
         (application.gated || !application.offered.empty());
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
      FindIf(workload.pods, [](const Tenant* it) { return IsActive(*it); }) != nullptr;
  if (std::exchange(workload.started, started) && !started) {
    workload.waits_since = cluster.now;
    workload.pods_admitted = workload.pods_started = 0;
  }
  if (workload.rests_until != 0 ||
      FindIf(workload.pods, [](const Tenant* it) { return AwaitsDecision(*it); }) == nullptr)
    return;
  cluster.LineOf(workload.queue).Add(workload);
  cluster.stirred = true;
}

void Advance(Cluster& cluster, Tenant& tenant, Stage stage) {
  if (stage == Stage::kWaiting) {
    cluster.book.Release(tenant);
  } else if (stage != tenant.stage) {
    cluster.book.SetStage(tenant, stage);
  }
  if (stage == Stage::kHeld) {
    cluster.held[tenant.uid] = &tenant;
  } else {
    cluster.held.erase(tenant.uid);
    tenant.application->victims.clear();
  }
  tenant.application->since = cluster.now;
  if (stage == Stage::kCleared && !tenant.application->offered.empty())
    tenant.application->needs_waking = true;
  if (tenant.application->record_hold) cluster.urgent.emplace(cluster.now, tenant.uid);
}

void SetExplanation(Cluster& cluster, Tenant& tenant,
                    std::shared_ptr<const Explanation> explanation) {
  // The message follows every change in the cluster, so it is renewed only now and then.
  constexpr Time kBetweenReports = 30'000;
  Application& application = *tenant.application;
  application.explanation = std::move(explanation);
  const Condition& wanted = application.explanation->condition;
  if (wanted == application.written_condition) return;
  const bool is_news = wanted.reason != application.written_condition.reason;
  // A gang's other pods are usually a moment away.
  const Time earliest = wanted.reason == reasons::kWaitingForGroup ? application.since + 2000 : 0;
  cluster.routine.emplace(
      std::max(earliest, application.reported_at + (is_news ? 0 : kBetweenReports)), tenant.uid);
}

void StartHold(Cluster& cluster, Tenant& tenant, const std::vector<std::string>& victims) {
  Application& application = *tenant.application;
  application.record_hold = true;
  application.passed_filter = false;
  application.victims = victims;
  Advance(cluster, tenant, victims.empty() ? Stage::kCleared : Stage::kHeld);
  if (victims.empty()) return;
  SetExplanation(
      cluster, tenant,
      std::make_shared<Explanation>(Condition{
          reasons::kWaitingForVictims,
          fmt::format(
              "Room is held on node {}, and is free once {} stopped.", tenant.host->name,
              victims.size() == 1 ? "1 pod has" : fmt::format("{} pods have", victims.size()))}));
}

void DropHold(Cluster& cluster, Tenant& tenant) {
  const bool takes_others = tenant.stage == Stage::kHeld;
  for (Tenant* member : tenant.workload->pods) {
    if (member == &tenant || (takes_others && member->stage == Stage::kHeld))
      Drop(cluster, *member);
  }
  cluster.book.NoteNewRoom();
  Requeue(cluster, *tenant.workload);
}

void ReviewHold(Cluster& cluster, Tenant& tenant) {
  bool all_gone = true;
  for (const std::string& uid : tenant.application->victims) {
    Tenant* const victim = cluster.FindTenant(uid);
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
  Advance(cluster, tenant, Stage::kCleared);
}

Hold HoldOf(const Tenant& tenant) {
  const Application& application = *tenant.application;
  Hold hold{.spared = application.spared};
  if (tenant.host == nullptr || !application.record_hold) return hold;
  hold.node = tenant.host->name;
  hold.allocated = tenant.allocated;
  hold.victims = application.victims;
  if (tenant.seat != nullptr) {
    hold.queue = tenant.seat->queue;
    hold.flavors = tenant.seat->flavors;
  }
  return hold;
}

}  // namespace amvgpu
