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

std::optional<What> UrgentWrite(const PodInfo& tenant, const Settings& settings) {
  if (tenant.hurried) return CutGracePeriod{settings.longest_grace_seconds};
  const Eviction* const eviction = tenant.eviction.get();
  if (eviction != nullptr && eviction->ordered && !eviction->done && !tenant.deleting) {
    const ObjectKey& gang = tenant.workload->stands().gang;  // its owner may have gone since
    const bool suspends = eviction->through_owner && FindOwnerKind(gang.kind) != nullptr;
    return Evict{eviction->message, suspends ? std::optional(gang) : std::nullopt};
  }
  if (tenant.stage >= PodState::kBinding || tenant.scheduling->rests_until != 0)
    return std::nullopt;
  const SchedulingInfo& scheduling = *tenant.scheduling;
  std::string hold = EncodeReservation(HoldOf(tenant));
  const bool cleared = tenant.stage == PodState::kAssumed;
  const bool wake = scheduling.needs_waking;
  if (!scheduling.gated && !tenant.requirements->wants_devices()) return std::nullopt;
  if (hold == scheduling.written_hold && !(cleared && scheduling.gated) && !wake)
    return std::nullopt;
  WriteReservation write{std::move(hold), cleared && scheduling.gated, wake};
  for (const Queue::Option* option : OptionsOf(tenant)) {
    if (write.lift_gate) write.flavors.push_back(option->flavor);
  }
  return write;
}

std::optional<What> RoutineWrite(const PodInfo& tenant, Time now) {
  const SchedulingInfo* const scheduling = tenant.scheduling.get();
  const bool in_doubt = tenant.stage == PodState::kBinding
                            ? now >= scheduling->since + 2 * kBindTimeout
                            : !tenant.watched && now >= tenant.trusted_until;
  if (in_doubt) return ReadBack{};
  if (tenant.stage == PodState::kBound && tenant.shows_waiting)
    return WriteCondition{{{reasons::kAdmitted, ""}}, false};
  if (tenant.stage > PodState::kNominated || scheduling->explanation == nullptr ||
      scheduling->explanation->condition == scheduling->written_condition)
    return std::nullopt;
  return WriteCondition{*scheduling->explanation, scheduling->gated,
                        tenant.host == nullptr ? "" : tenant.host->name};
}

// Victims go only now, so that nobody is evicted for a pod that we cannot write to.
void OrderEvictions(Cluster& cluster, const PodInfo& preemptor) {
  if (preemptor.stage != PodState::kNominated ||
      preemptor.scheduling->written_hold != EncodeReservation(HoldOf(preemptor)))
    return;
  for (const std::string& uid : preemptor.scheduling->victims) {
    if (PodInfo* const victim = cluster.FindTenant(uid)) OrderEviction(cluster, *victim);
  }
}

// A pod that an admission policy will not let us change must not keep room from the others.
void Rest(Cluster& cluster, PodInfo& tenant, const Status& refusal) {
  tenant.scheduling->rests_until = cluster.now + kRestAfterRefusal;
  DropHold(cluster, tenant);
  SetExplanation(
      cluster, tenant,
      std::make_shared<Explanation>(Condition{
          reasons::kMisconfigured, "The coordinator cannot update this pod: " + Message(refusal)}));
}

void NoteSuccess(Cluster& cluster, PodInfo& tenant, const Write& write) {
  SchedulingInfo* const scheduling = tenant.scheduling.get();
  if (std::holds_alternative<Evict>(write.what) && tenant.eviction != nullptr)
    tenant.eviction->done = true;
  if (std::holds_alternative<WriteCondition>(write.what) && scheduling != nullptr)
    scheduling->reported_at = cluster.now;
  if (!std::holds_alternative<ReadBack>(write.what)) return;
  // A watch that has stalled would never tell of the end of a pod that it has not seen.
  tenant.trusted_until = cluster.now + kReadBackEvery;
  cluster.routine.emplace(tenant.trusted_until, tenant.uid);
  if (tenant.stage == PodState::kBinding && write.taken_at >= scheduling->since + 2 * kBindTimeout)
    DropHold(cluster, tenant);
}

}  // namespace

std::optional<Write> TakeWrite(Cluster& cluster) {
  for (Cluster::Agenda* agenda : {&cluster.urgent, &cluster.routine}) {
    while (!agenda->empty() && agenda->begin()->first <= cluster.now) {
      PodInfo* const tenant = cluster.FindTenant(agenda->extract(agenda->begin()).value().second);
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
      if (std::holds_alternative<WriteReservation>(*what)) tenant->scheduling->needs_waking = false;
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
  PodInfo* tenant = cluster.FindTenant(write.uid);
  if (tenant == nullptr) return;
  tenant->being_written = false;
  const StatusCode code = result.status().code();
  const bool has_pod = result.ok() && result->has_value();
  if (code == StatusCode::kNotFound || (has_pod && (*result)->uid != write.uid)) {
    // A pod that was bound keeps its claim until the watch agrees.
    if (tenant->stage != PodState::kBound || !tenant->watched) ForgetPod(cluster, write.uid);
    return;
  }
  if (!result.ok()) {
    const bool refused =
        code == StatusCode::kInvalidArgument || code == StatusCode::kPermissionDenied;
    if (const auto* const hold = std::get_if<WriteReservation>(&write.what);
        hold != nullptr && tenant->stage < PodState::kBinding) {
      tenant->scheduling->needs_waking |= hold->wake;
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
