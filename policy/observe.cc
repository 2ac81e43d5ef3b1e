#include "policy/observe.h"

#include "model/names.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/quota/gangs.h"
#include "policy/quota/membership.h"

namespace amvgpu {
namespace {

Tenant& AddTenant(Cluster& cluster, const ClusterPod& pod) {
  auto tenant = std::make_unique<Tenant>(Tenant{.uid = pod.uid,
                                                .name = pod.name,
                                                .created = {pod.created, ++cluster.sequence},
                                                .started = pod.started,
                                                .priority = static_cast<std::int32_t>(pod.priority),
                                                .may_preempt = pod.may_preempt});
  ++cluster.priorities[tenant->priority];
  const std::string_view uid = tenant->uid;
  return *(cluster.tenants[uid] = std::move(tenant));
}

void TakeSeat(Tenant& tenant, const Hold& hold) {
  tenant.seat = hold.queue.empty() ? nullptr : std::make_unique<Seat>(hold.queue, hold.flavors);
}

void ObserveBound(Cluster& cluster, Tenant& tenant, const ClusterPod& pod,
                  std::shared_ptr<const Ask> ask) {
  const bool was_bound = tenant.stage == Stage::kBound;
  if (tenant.origin == nullptr) tenant.origin = &*cluster.origins.insert(pod.origin).first;
  if (was_bound && tenant.ask == ask && tenant.init_done == pod.init_done &&
      (!tenant.allocated.empty() || !ask->wants_cards()))
    return;
  // The node has granted the first booking, whatever anyone writes into the annotation later.
  std::string allocated = was_bound && !tenant.allocated.empty()
                              ? tenant.allocated
                              : TagValue(pod.annotations, names::kAllocated);
  const bool frees_something =
      tenant.host != nullptr &&
      (was_bound || tenant.host->name != pod.node || tenant.allocated != allocated);
  if (frees_something) cluster.book.NoteNewRoom();
  cluster.book.Release(tenant);
  tenant.ask = std::move(ask);
  tenant.init_done = pod.init_done;
  cluster.book.Claim(tenant, cluster.book.HostNamed(pod.node), std::move(allocated), Stage::kBound);
  cluster.held.erase(tenant.uid);
  tenant.application.reset();
  if (tenant.seat == nullptr && cluster.settings.serves_kueue)
    TakeSeat(tenant, DecodeHold(TagValue(pod.annotations, names::kHold)).value_or(Hold()));
  Enrol(cluster, tenant);
  Requeue(cluster, *tenant.workload);
}

void AdoptHold(Cluster& cluster, Tenant& tenant) {
  Application& application = *tenant.application;
  const Hold hold = DecodeHold(application.written_hold).value_or(Hold());
  application.spared = hold.spared;
  application.record_hold = false;  // so that nothing is scheduled for writing
  TakeSeat(tenant, hold);
  if (!tenant.ask->wants_cards() && !application.gated && !application.written_hold.empty()) {
    cluster.book.Claim(tenant, cluster.book.nowhere(), "", Stage::kCleared);
  } else if (!hold.node.empty()) {
    cluster.book.Claim(tenant, cluster.book.HostNamed(hold.node), hold.allocated, Stage::kHeld);
  } else {
    cluster.book.Release(tenant);
  }
  Advance(cluster, tenant, tenant.stage);
  application.victims = hold.victims;
  application.record_hold = true;
}

void ObserveUnbound(Cluster& cluster, Tenant& tenant, const ClusterPod& pod,
                    std::shared_ptr<const Ask> ask) {
  if (tenant.application == nullptr)
    tenant.application = std::make_unique<Application>(Application{.since = cluster.now});
  Application& application = *tenant.application;
  // Its labels cannot move a pod that has been admitted.
  const Origin* const origin =
      tenant.host == nullptr ? &*cluster.origins.insert(pod.origin).first : tenant.origin;
  bool changed = std::exchange(tenant.origin, origin) != origin || application.gated != pod.gated ||
                 application.gated_by_others != pod.gated_by_others;
  if (application.gated && !pod.gated) application.since = cluster.now;
  application.gated = pod.gated;
  application.gated_by_others = pod.gated_by_others;
  application.written_hold = TagValue(pod.annotations, names::kHold);
  application.written_condition = pod.condition;
  application.rejected = pod.unschedulable;
  if (tenant.ask != ask && tenant.stage != Stage::kBinding) {
    // A hold stands if only the rules for nodes have changed: the extender checks it again.
    const bool needs_other_room = tenant.host != nullptr && (tenant.ask->demand != ask->demand ||
                                                             tenant.ask->room != ask->room);
    if (needs_other_room) DropHold(cluster, tenant);
    tenant.ask = std::move(ask);
    changed = true;
  }
  if (!cluster.leading) AdoptHold(cluster, tenant);
  if (!changed && cluster.leading) return;
  Enrol(cluster, tenant);
  if (tenant.host == nullptr || !cluster.leading) Requeue(cluster, *tenant.workload);
}

void NoteSuccess(Cluster& cluster, const ClusterPod& pod) {
  const Origin& origin = pod.origin;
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
void MakeVacancy(Cluster& cluster, Tenant& tenant) {
  auto entry = cluster.tenants.extract(tenant.uid);
  entry.key() = tenant.uid.insert(0, kVacancyOf);
  cluster.tenants.insert(std::move(entry));
  tenant.vacant_until = cluster.now + Time{cluster.settings.vacancy_seconds} * 1000;
  tenant.deleting = tenant.shows_waiting = false;
  cluster.book.SetLeaving(tenant, 0);
}

void RemoveTenant(Cluster& cluster, Tenant* tenant) {
  if (tenant == nullptr) return;
  // A watch that is behind our own reads can bring an ended pod back, to end again.
  if (LeavesVacancy(cluster, *tenant) && cluster.FindTenant(kVacancyOf + tenant->uid) == nullptr)
    return MakeVacancy(cluster, *tenant);
  if (tenant->stage == Stage::kHeld) DropHold(cluster, *tenant);
  if (tenant->host != nullptr) cluster.book.NoteNewRoom();
  cluster.book.Release(*tenant);
  Withdraw(cluster, *tenant);
  if (--cluster.priorities[tenant->priority] == 0) cluster.priorities.erase(tenant->priority);
  cluster.tenants.erase(cluster.tenants.find(tenant->uid));
}

}  // namespace

Tenant* ObservePod(Cluster& cluster, const ClusterPod& pod) {
  Tenant* tenant = cluster.FindTenant(pod.uid);
  if (tenant != nullptr && pod.version < tenant->version) return tenant;
  const bool is_bound = !pod.node.empty();
  if (tenant != nullptr && !is_bound && tenant->stage == Stage::kBound) return tenant;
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
  std::shared_ptr<const Ask> ask = cluster.asks.Share(ReadAsk(pod, cluster.settings.placement));
  if (is_bound) {
    ObserveBound(cluster, *tenant, pod, std::move(ask));
    if (tenant->shows_waiting && cluster.leading) cluster.routine.emplace(0, tenant->uid);
  } else {
    ObserveUnbound(cluster, *tenant, pod, std::move(ask));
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
