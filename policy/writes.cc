#include "policy/writes.h"

#include <algorithm>

#include "policy/evictions.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/observe.h"
#include "policy/quota/flavors.h"
#include "policy/verbs.h"

namespace amvgpu {
namespace {

constexpr Time kRetryAfter = 2000;
constexpr Time kReadBackEvery = 30'000;
constexpr Time kRestAfterRefusal = 60'000;

using What = decltype(Write::what);

std::optional<What> UrgentWrite(const Tenant& tenant, const Settings& settings) {
  if (tenant.hurried) return Hurry{settings.longest_grace_seconds};
  const Eviction* const eviction = tenant.eviction.get();
  if (eviction != nullptr && eviction->ordered && !eviction->done && !tenant.deleting) {
    const ObjectKey& gang = tenant.workload->stands().gang;  // its owner may have gone since
    const bool suspends = eviction->through_owner && FindOwnerKind(gang.kind) != nullptr;
    return Evict{eviction->message, suspends ? std::optional(gang) : std::nullopt};
  }
  if (tenant.stage >= Stage::kBinding || tenant.application->rests_until != 0) return std::nullopt;
  const Application& application = *tenant.application;
  std::string hold = EncodeHold(HoldOf(tenant));
  const bool cleared = tenant.stage == Stage::kCleared;
  const bool wake = application.needs_waking;
  if (!application.gated && !tenant.ask->wants_cards()) return std::nullopt;
  if (hold == application.written_hold && !(cleared && application.gated) && !wake)
    return std::nullopt;
  WriteHold write{std::move(hold), cleared && application.gated, wake};
  for (const Queue::Option* option : OptionsOf(tenant)) {
    if (write.lift_gate) write.flavors.push_back(option->flavor);
  }
  return write;
}

std::optional<What> RoutineWrite(const Tenant& tenant, Time now) {
  const Application* const application = tenant.application.get();
  const bool in_doubt = tenant.stage == Stage::kBinding
                            ? now >= application->since + 2 * kBindTimeout
                            : !tenant.watched && now >= tenant.trusted_until;
  if (in_doubt) return ReadBack{};
  if (tenant.stage == Stage::kBound && tenant.shows_waiting)
    return WriteCondition{{{reasons::kAdmitted, ""}}, false};
  if (tenant.stage > Stage::kHeld || application->explanation == nullptr ||
      application->explanation->condition == application->written_condition)
    return std::nullopt;
  return WriteCondition{*application->explanation, application->gated,
                        tenant.host == nullptr ? "" : tenant.host->name};
}

// Victims go only now, so that nobody is evicted for a pod that we cannot write to.
void OrderEvictions(Cluster& cluster, const Tenant& preemptor) {
  if (preemptor.stage != Stage::kHeld ||
      preemptor.application->written_hold != EncodeHold(HoldOf(preemptor)))
    return;
  for (const std::string& uid : preemptor.application->victims) {
    if (Tenant* const victim = cluster.FindTenant(uid)) OrderEviction(cluster, *victim);
  }
}

// A pod that an admission policy will not let us change must not keep room from the others.
void Rest(Cluster& cluster, Tenant& tenant, const Status& refusal) {
  tenant.application->rests_until = cluster.now + kRestAfterRefusal;
  DropHold(cluster, tenant);
  SetExplanation(
      cluster, tenant,
      std::make_shared<Explanation>(Condition{
          reasons::kMisconfigured, "The coordinator cannot update this pod: " + Message(refusal)}));
}

void NoteSuccess(Cluster& cluster, Tenant& tenant, const Write& write) {
  Application* const application = tenant.application.get();
  if (std::holds_alternative<Evict>(write.what) && tenant.eviction != nullptr)
    tenant.eviction->done = true;
  if (std::holds_alternative<WriteCondition>(write.what) && application != nullptr)
    application->reported_at = cluster.now;
  if (!std::holds_alternative<ReadBack>(write.what)) return;
  // A watch that has stalled would never tell of the end of a pod that it has not seen.
  tenant.trusted_until = cluster.now + kReadBackEvery;
  cluster.routine.emplace(tenant.trusted_until, tenant.uid);
  if (tenant.stage == Stage::kBinding && write.taken_at >= application->since + 2 * kBindTimeout)
    DropHold(cluster, tenant);
}

}  // namespace

std::optional<Write> TakeWrite(Cluster& cluster) {
  for (Cluster::Agenda* agenda : {&cluster.urgent, &cluster.routine}) {
    while (!agenda->empty() && agenda->begin()->first <= cluster.now) {
      Tenant* const tenant = cluster.FindTenant(agenda->extract(agenda->begin()).value().second);
      if (tenant == nullptr) continue;
      if (tenant->being_written) {
        tenant->needs_another_look = true;
        continue;
      }
      std::optional<What> what = UrgentWrite(*tenant, cluster.settings);
      if (!what && agenda == &cluster.routine) what = RoutineWrite(*tenant, cluster.now);
      if (!what) {
        OrderEvictions(cluster, *tenant);  // a predecessor may have written the same hold
        continue;
      }
      if (std::holds_alternative<WriteHold>(*what)) tenant->application->needs_waking = false;
      tenant->hurried = false;
      tenant->being_written = true;
      tenant->needs_another_look = agenda == &cluster.routine;
      return Write{tenant->uid, tenant->name, cluster.now, *std::move(what)};
    }
  }
  return std::nullopt;
}

std::optional<Time> NextWriteTime(const Cluster& cluster) {
  std::optional<Time> next;
  for (const Cluster::Agenda* agenda : {&cluster.urgent, &cluster.routine}) {
    if (!agenda->empty())
      next = std::min(agenda->begin()->first, next.value_or(agenda->begin()->first));
  }
  return next;
}

void FinishWrite(Cluster& cluster, const Write& write,
                 const StatusOr<std::optional<ClusterPod>>& result) {
  Tenant* tenant = cluster.FindTenant(write.uid);
  if (tenant == nullptr) return;
  tenant->being_written = false;
  const StatusCode code = result.status().code();
  const bool has_pod = result.ok() && result->has_value();
  if (code == StatusCode::kNotFound || (has_pod && (*result)->uid != write.uid)) {
    // A pod that was bound keeps its claim until the watch agrees.
    if (tenant->stage != Stage::kBound || !tenant->watched) ForgetPod(cluster, write.uid);
    return;
  }
  if (!result.ok()) {
    const bool refused =
        code == StatusCode::kInvalidArgument || code == StatusCode::kPermissionDenied;
    if (const auto* const hold = std::get_if<WriteHold>(&write.what);
        hold != nullptr && tenant->stage < Stage::kBinding) {
      tenant->application->needs_waking |= hold->wake;
      if (refused) Rest(cluster, *tenant, result.status());
    }
    cluster.routine.emplace(cluster.now + (refused ? kRestAfterRefusal : kRetryAfter), write.uid);
    return;
  }
  if (has_pod) tenant = ObservePod(cluster, **result);
  if (tenant == nullptr) return;
  NoteSuccess(cluster, *tenant, write);
  OrderEvictions(cluster, *tenant);
  cluster.urgent.emplace(cluster.now, write.uid);
  if (tenant->needs_another_look) cluster.routine.emplace(cluster.now, write.uid);
}

}  // namespace amvgpu
