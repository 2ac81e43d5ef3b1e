#include "policy/observe.h"

#include "api/names.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/quota/gangs.h"
#include "policy/quota/membership.h"

namespace amvgpu {
namespace {

PodInfo& AddTenant(Cluster& cluster, const ClusterPod& pod) {
  auto tenant =
      std::make_unique<PodInfo>(PodInfo{.uid = pod.uid,
                                        .name = pod.name,
                                        .created = {pod.created, ++cluster.sequence},
                                        .started = pod.started,
                                        .priority = static_cast<std::int32_t>(pod.priority),
                                        .may_preempt = pod.may_preempt});
  ++cluster.priorities[tenant->priority];
  const std::string_view uid = tenant->uid;
  return *(cluster.tenants[uid] = std::move(tenant));
}

void TakeSeat(PodInfo& tenant, const Reservation& hold) {
  tenant.seat =
      hold.queue.empty() ? nullptr : std::make_unique<FlavorAssignment>(hold.queue, hold.flavors);
}

void ObserveBound(Cluster& cluster, PodInfo& tenant, const ClusterPod& pod,
                  std::shared_ptr<const PodRequirements> requirements) {
  const bool was_bound = tenant.stage == PodState::kBound;
  if (tenant.origin == nullptr) tenant.origin = &*cluster.origins.insert(pod.origin).first;
  if (was_bound && tenant.requirements == requirements && tenant.init_done == pod.init_done &&
      (!tenant.allocated.empty() || !requirements->wants_devices()))
    return;
  // The node has granted the first booking, whatever anyone writes into the annotation later.
  std::string allocated = was_bound && !tenant.allocated.empty()
                              ? tenant.allocated
                              : ValueOf(pod.annotations, names::kAllocated);
  const bool frees_something =
      tenant.host != nullptr &&
      (was_bound || tenant.host->name != pod.node || tenant.allocated != allocated);
  if (frees_something) cluster.book.NoteNewRoom();
  cluster.book.Release(tenant);
  tenant.requirements = std::move(requirements);
  tenant.init_done = pod.init_done;
  cluster.book.Claim(tenant, cluster.book.HostNamed(pod.node), std::move(allocated),
                     PodState::kBound);
  cluster.held.erase(tenant.uid);
  tenant.scheduling.reset();
  if (tenant.seat == nullptr && cluster.settings.serves_kueue)
    TakeSeat(tenant,
             DecodeReservation(ValueOf(pod.annotations, names::kHold)).value_or(Reservation()));
  Enrol(cluster, tenant);
  Requeue(cluster, *tenant.workload);
}

void AdoptHold(Cluster& cluster, PodInfo& tenant) {
  SchedulingInfo& scheduling = *tenant.scheduling;
  const Reservation hold = DecodeReservation(scheduling.written_hold).value_or(Reservation());
  scheduling.spared = hold.spared;
  scheduling.record_hold = false;  // so that nothing is scheduled for writing
  TakeSeat(tenant, hold);
  if (!tenant.requirements->wants_devices() && !scheduling.gated &&
      !scheduling.written_hold.empty()) {
    cluster.book.Claim(tenant, cluster.book.nowhere(), "", PodState::kAssumed);
  } else if (!hold.node.empty()) {
    cluster.book.Claim(tenant, cluster.book.HostNamed(hold.node), hold.allocated,
                       PodState::kNominated);
  } else {
    cluster.book.Release(tenant);
  }
  Advance(cluster, tenant, tenant.stage);
  scheduling.victims = hold.victims;
  scheduling.record_hold = true;
}

void ObserveUnbound(Cluster& cluster, PodInfo& tenant, const ClusterPod& pod,
                    std::shared_ptr<const PodRequirements> requirements) {
  if (tenant.scheduling == nullptr)
    tenant.scheduling = std::make_unique<SchedulingInfo>(SchedulingInfo{.since = cluster.now});
  SchedulingInfo& scheduling = *tenant.scheduling;
  // Its labels cannot move a pod that has been admitted.
  const OwnerInfo* const origin =
      tenant.host == nullptr ? &*cluster.origins.insert(pod.origin).first : tenant.origin;
  bool changed = std::exchange(tenant.origin, origin) != origin || scheduling.gated != pod.gated ||
                 scheduling.gated_by_others != pod.gated_by_others;
  if (scheduling.gated && !pod.gated) scheduling.since = cluster.now;
  scheduling.gated = pod.gated;
  scheduling.gated_by_others = pod.gated_by_others;
  scheduling.written_hold = ValueOf(pod.annotations, names::kHold);
  scheduling.written_condition = pod.condition;
  scheduling.rejected = pod.unschedulable;
  if (tenant.requirements != requirements && tenant.stage != PodState::kBinding) {
    // A hold stands if only the rules for nodes have changed: the extender checks it again.
    const bool needs_other_room =
        tenant.host != nullptr && (tenant.requirements->gpus != requirements->gpus ||
                                   tenant.requirements->resources != requirements->resources);
    if (needs_other_room) DropHold(cluster, tenant);
    tenant.requirements = std::move(requirements);
    changed = true;
  }
  if (!cluster.leading) AdoptHold(cluster, tenant);
  if (!changed && cluster.leading) return;
  Enrol(cluster, tenant);
  if (tenant.host == nullptr || !cluster.leading) Requeue(cluster, *tenant.workload);
}

void NoteSuccess(Cluster& cluster, const ClusterPod& pod) {
  const OwnerInfo& origin = pod.origin;
  const OwnerKind* const kind = FindOwnerKind(origin.owner.kind);
  const bool has_gang_owner = kind != nullptr && kind->can_be_suspended();
  if (has_gang_owner ? origin.owner.kind == "Job" : origin.group.empty()) return;
  const ObjectKey gang = has_gang_owner
                             ? ObjectKey{origin.owner.kind, pod.name.ns, origin.owner.name}
                             : ObjectKey{kPodGroup, pod.name.ns, origin.group};
  if (cluster.gang_of_succeeded.emplace(pod.uid, gang).second)
    cluster.succeeded[gang].insert(pod.uid);
}

constexpr const char* kVacancyOf = "vacancy of ";

// Nobody waits for it under its new name.
void MakeVacancy(Cluster& cluster, PodInfo& tenant) {
  auto entry = cluster.tenants.extract(tenant.uid);
  entry.key() = tenant.uid.insert(0, kVacancyOf);
  cluster.tenants.insert(std::move(entry));
  tenant.vacant_until = cluster.now + Time{cluster.settings.vacancy_seconds} * 1000;
  tenant.deleting = tenant.shows_waiting = false;
  cluster.book.SetLeaving(tenant, 0);
}

void RemoveTenant(Cluster& cluster, PodInfo* tenant) {
  if (tenant == nullptr) return;
  // A watch that is behind our own reads can bring an ended pod back, to end again.
  if (LeavesVacancy(cluster, *tenant) && cluster.FindTenant(kVacancyOf + tenant->uid) == nullptr)
    return MakeVacancy(cluster, *tenant);
  if (tenant->stage == PodState::kNominated) DropHold(cluster, *tenant);
  if (tenant->host != nullptr) cluster.book.NoteNewRoom();
  cluster.book.Release(*tenant);
  Withdraw(cluster, *tenant);
  if (--cluster.priorities[tenant->priority] == 0) cluster.priorities.erase(tenant->priority);
  cluster.tenants.erase(cluster.tenants.find(tenant->uid));
}

}  // namespace

PodInfo* ObservePod(Cluster& cluster, const ClusterPod& pod) {
  PodInfo* tenant = cluster.FindTenant(pod.uid);
  if (tenant != nullptr && pod.version < tenant->version) return tenant;
  const bool is_bound = !pod.node.empty();
  if (tenant != nullptr && !is_bound && tenant->stage == PodState::kBound) return tenant;
  const bool is_ours = pod.gated || pod.scheduler == cluster.settings.scheduler_name ||
                       tenant != nullptr || pod.annotations.contains(names::kHold);
  if (pod.phase == "Succeeded") NoteSuccess(cluster, pod);
  if (pod.finished() || (!is_bound && (pod.deleting || !is_ours))) {
    RemoveTenant(cluster, tenant);
    return nullptr;
  }
  if (tenant == nullptr) tenant = &AddTenant(cluster, pod);
  tenant->version = pod.version;
  tenant->belongs_to_node = pod.belongs_to_node;
  const bool starts_to_leave = !std::exchange(tenant->deleting, pod.deleting) && pod.deleting;
  if (pod.deleting) cluster.book.SetLeaving(*tenant, pod.gone_by);
  if (pod.phase == "Running" && !std::exchange(tenant->running, true) &&
      tenant->workload != nullptr)
    ++tenant->workload->pods_started;
  tenant->shows_waiting =
      !pod.condition.reason.empty() && pod.condition.reason != reasons::kAdmitted;
  std::shared_ptr<const PodRequirements> requirements =
      cluster.asks.Intern(ReadRequirements(pod, cluster.settings.placement));
  if (is_bound) {
    ObserveBound(cluster, *tenant, pod, std::move(requirements));
    if (tenant->shows_waiting && cluster.leading) cluster.routine.emplace(0, tenant->uid);
  } else {
    ObserveUnbound(cluster, *tenant, pod, std::move(requirements));
  }
  if (starts_to_leave) Requeue(cluster, *tenant->workload);
  return tenant;
}

void ForgetPod(Cluster& cluster, std::string_view uid) {
  if (const auto done = cluster.gang_of_succeeded.find(uid);
      done != cluster.gang_of_succeeded.end()) {
    std::set<std::string>& uids = cluster.succeeded[done->second];
    uids.erase(done->first);
    if (uids.empty()) cluster.succeeded.erase(done->second);
    cluster.gang_of_succeeded.erase(done);
  }
  RemoveTenant(cluster, cluster.FindTenant(uid));
}

}  // namespace amvgpu
