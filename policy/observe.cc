#include "policy/observe.h"

#include "base/collections.h"
#include "model/names.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

Tenant& AddTenant(Cluster& cluster, const ClusterPod& pod) {
  auto tenant = std::make_unique<Tenant>(Tenant{.uid = pod.uid, .name = pod.name});
  auto workload = std::make_unique<Workload>(Workload{.pods = {tenant.get()},
                                                      .priority = pod.priority,
                                                      .created = {pod.created, ++cluster.sequence},
                                                      .admitted = {pod.started, cluster.sequence},
                                                      .may_preempt = pod.may_preempt});
  tenant->workload = workload.get();
  ++cluster.priorities[pod.priority];
  cluster.workloads[tenant->workload] = std::move(workload);
  const std::string_view uid = tenant->uid;
  return *(cluster.tenants[uid] = std::move(tenant));
}

void ObserveBound(Cluster& cluster, Tenant& tenant, const ClusterPod& pod,
                  std::shared_ptr<const Ask> ask) {
  const bool was_bound = tenant.stage == Stage::kBound;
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
  Requeue(cluster, *tenant.workload);
}

void AdoptHold(Cluster& cluster, Tenant& tenant) {
  Application& application = *tenant.application;
  const Hold hold = DecodeHold(application.written_hold).value_or(Hold());
  application.spared = hold.spared;
  application.record_hold = false;  // so that nothing is scheduled for writing
  if (!hold.node.empty())
    cluster.book.Claim(tenant, cluster.book.HostNamed(hold.node), hold.allocated, Stage::kHeld);
  Advance(cluster, tenant, hold.node.empty() ? Stage::kWaiting : Stage::kHeld);
  application.victims = hold.victims;
  application.record_hold = true;
}

void ObserveUnbound(Cluster& cluster, Tenant& tenant, const ClusterPod& pod,
                    std::shared_ptr<const Ask> ask) {
  const bool is_new = tenant.application == nullptr;
  if (is_new) tenant.application = std::make_unique<Application>(Application{.since = cluster.now});
  Application& application = *tenant.application;
  bool changed = is_new || application.gated != pod.gated ||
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
  if (changed || !cluster.leading) Requeue(cluster, *tenant.workload);
}

void ExpireHold(Cluster& cluster, Tenant& tenant) {
  // Between filter and bind, kube-scheduler may wait for a volume to be made.
  constexpr Time kTimeToBind = 120'000;
  Application& application = *tenant.application;
  const Time lasts =
      application.passed_filter ? kTimeToBind : Time{cluster.settings.hold_seconds} * 1000;
  if (application.gated || cluster.now < application.since + lasts) return;
  if (!application.passed_filter && !Contains(application.spared, tenant.host->name))
    application.spared.push_back(tenant.host->name);
  application.offered.clear();
  application.needs_waking = tenant.ask->wants_cards();
  cluster.urgent.emplace(cluster.now, tenant.uid);
  DropHold(cluster, tenant);
}

}  // namespace

Tenant* ObservePod(Cluster& cluster, const ClusterPod& pod) {
  Tenant* tenant = cluster.FindTenant(pod.uid);
  if (tenant != nullptr && pod.version < tenant->version) return tenant;
  const bool is_bound = !pod.node.empty();
  if (tenant != nullptr && !is_bound && tenant->stage == Stage::kBound) return tenant;
  const bool is_ours =
      pod.gated || pod.scheduler == cluster.settings.scheduler_name || tenant != nullptr;
  if (pod.finished() || (!is_bound && (pod.deleting || !is_ours))) {
    ForgetPod(cluster, pod.uid);
    return nullptr;
  }
  if (tenant == nullptr) tenant = &AddTenant(cluster, pod);
  tenant->version = pod.version;
  tenant->belongs_to_node = pod.belongs_to_node;
  tenant->deleting = pod.deleting;
  if (pod.deleting) tenant->leaves_by = pod.gone_by;
  tenant->shows_waiting =
      !pod.condition.reason.empty() && pod.condition.reason != reasons::kAdmitted;
  std::shared_ptr<const Ask> ask = cluster.asks.Share(ReadAsk(pod, cluster.settings.placement));
  if (is_bound) {
    ObserveBound(cluster, *tenant, pod, std::move(ask));
    if (tenant->shows_waiting && cluster.leading) cluster.routine.emplace(0, tenant->uid);
  } else {
    ObserveUnbound(cluster, *tenant, pod, std::move(ask));
  }
  return tenant;
}

void ForgetPod(Cluster& cluster, std::string_view uid) {
  Tenant* const tenant = cluster.FindTenant(uid);
  if (tenant == nullptr) return;
  if (tenant->stage == Stage::kHeld) DropHold(cluster, *tenant);
  if (tenant->host != nullptr) cluster.book.NoteNewRoom();
  cluster.book.Release(*tenant);
  Workload& workload = *tenant->workload;
  cluster.line.Remove(workload);
  if (--cluster.priorities[workload.priority] == 0) cluster.priorities.erase(workload.priority);
  cluster.workloads.erase(&workload);
  cluster.tenants.erase(cluster.tenants.find(uid));
}

void StartLeading(Cluster& cluster) {
  cluster.leading = true;
  cluster.book.NoteNewRoom();
  for (const auto& [uid, tenant] : cluster.tenants) {
    // Only kube-scheduler can say where a pod that has passed the gate may go.
    Application* const application = tenant->application.get();
    if (application != nullptr && !application->gated)
      application->needs_waking = application->rejected;
    if (tenant->shows_waiting || application != nullptr) cluster.routine.emplace(0, uid);
  }
}

void Tick(Cluster& cluster) {
  for (const auto& [uid, tenant] : cluster.tenants) {
    if (tenant->stage == Stage::kHeld) ReviewHold(cluster, *tenant);
    if (tenant->stage == Stage::kCleared) ExpireHold(cluster, *tenant);
    if (tenant->leaves_by != 0 && !tenant->deleting && !IsLeaving(*tenant, cluster.now)) {
      tenant->leaves_by = 0;
      tenant->eviction.reset();
    }
  }
  for (const auto& [key, workload] : cluster.workloads) {
    if (workload->rests_until == 0 || cluster.now < workload->rests_until) continue;
    workload->rests_until = 0;
    Requeue(cluster, *workload);
  }
}

void Sweep(Cluster& cluster) {
  cluster.asks.ForgetUnused();
  cluster.book.ForgetUnused();
}

}  // namespace amvgpu
