#include "policy/holds.h"

#include <algorithm>

#include "policy/explain.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

// Neither the gate nor the extender can stop it any more.
bool HasEscaped(const Tenant& tenant) {
  return tenant.stage >= (tenant.ask->wants_cards() ? Stage::kBinding : Stage::kCleared);
}

}  // namespace

bool AwaitsDecision(const Tenant& tenant) {
  if (tenant.stage != Stage::kWaiting) return false;
  const Application& application = *tenant.application;
  return !application.gated_by_others && (application.gated || !application.offered.empty());
}

void Requeue(Cluster& cluster, Workload& workload) {
  const bool waits = std::any_of(workload.pods.begin(), workload.pods.end(),
                                 [](const Tenant* tenant) { return AwaitsDecision(*tenant); });
  if (waits && workload.rests_until == 0) {
    cluster.line.Add(workload);
  } else {
    cluster.line.Remove(workload);
  }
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
  cluster.routine.emplace(application.reported_at + (is_news ? 0 : kBetweenReports), tenant.uid);
}

std::vector<std::string> Displace(Cluster& cluster, const Workload& preemptor,
                                  const std::vector<Workload*>& victims) {
  std::vector<std::string> stopping;
  for (const Workload* victim : victims) {
    for (Tenant* tenant : victim->pods) {
      if (tenant->stage == Stage::kWaiting) continue;
      if (!HasEscaped(*tenant)) {
        DropHold(cluster, *tenant);
        continue;
      }
      stopping.push_back(tenant->uid);
      if (tenant->leaves_by != 0) continue;
      tenant->leaves_by = cluster.now;
      tenant->eviction = std::make_unique<Eviction>(
          fmt::format("Pre-empted by {}, whose priority {} is above this pod's {}",
                      preemptor.pods.front()->name.Text(), preemptor.priority, victim->priority));
    }
  }
  return stopping;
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
  for (const std::string& uid : tenant.application->victims) {
    Tenant* const victim = cluster.FindTenant(uid);
    if (victim == nullptr || victim->eviction == nullptr || victim->eviction->ordered) continue;
    victim->eviction.reset();
    if (!victim->deleting) victim->leaves_by = 0;
  }
  Advance(cluster, tenant, Stage::kWaiting);
  tenant.application->explanation.reset();
  cluster.book.NoteNewRoom();
  Requeue(cluster, *tenant.workload);
}

void ReviewHold(Cluster& cluster, Tenant& tenant) {
  bool all_gone = true;
  for (const std::string& uid : tenant.application->victims) {
    const Tenant* const victim = cluster.FindTenant(uid);
    if (victim == nullptr) continue;
    if (!IsLeaving(*victim, cluster.now)) return DropHold(cluster, tenant);
    all_gone = false;
  }
  if (CheckNode({*tenant.ask}, *tenant.host)) return DropHold(cluster, tenant);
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
  return hold;
}

}  // namespace amvgpu
