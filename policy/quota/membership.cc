#include "policy/quota/membership.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "policy/holds.h"
#include "policy/quota/cost.h"
#include "policy/quota/standing.h"

namespace amvgpu {
namespace {

Workload& WorkloadFor(Cluster& cluster, const ObjectKey& gang) {
  if (Workload* const* const known = Find(cluster.gangs, gang)) return **known;
  auto workload = std::make_unique<Workload>(Workload{.waits_since = cluster.now});
  if (!gang.kind.empty()) cluster.gangs[gang] = workload.get();
  return *(cluster.workloads[workload.get()] = std::move(workload));
}

// Takes it out of its line and its queue, so that its order and its queue may change.
void Detach(Cluster& cluster, Workload& workload) {
  LeaveLine(cluster, workload);
  if (workload.queue != nullptr) workload.queue->admitted.erase(&workload);
}

// Those that have a claim decide, so that a later pod cannot move a running gang to another queue.
void Adopt(Cluster& cluster, Workload& workload, const PodInfo& tenant, QueueAssignment standing) {
  const bool is_led_by_another = tenant.host == nullptr && workload.started &&
                                 workload.queue != nullptr && standing.queue != workload.queue;
  if (is_led_by_another) standing.queue = workload.queue;
  const bool changes_queue = workload.queue != standing.queue;
  Detach(cluster, workload);
  workload.queue = standing.queue;
  workload.priority = tenant.priority;
  workload.created = tenant.created;
  workload.may_preempt = tenant.may_preempt && !standing.left_to_kueue;
  for (const PodInfo* member : workload.pods) {
    workload.priority = std::max<std::int64_t>(workload.priority, member->priority);
    workload.created = std::min(workload.created, member->created);
  }
  if (standing.priority) workload.priority = *standing.priority;
  NoteNewRank(workload);
  if (standing.created != 0) workload.created.time = standing.created;
  workload.standing = standing == QueueAssignment()
                          ? nullptr
                          : std::make_unique<QueueAssignment>(std::move(standing));
  for (PodInfo* member : workload.pods) {
    if (changes_queue) Recharge(cluster.book, cluster.queues, *member);
    if (member->host != nullptr && workload.queue != nullptr)
      workload.queue->admitted.insert(&workload);
  }
}

void Rebuild(Cluster& cluster, std::vector<QueueSpec> project_specs) {
  for (const auto& [uid, tenant] : cluster.tenants) {
    if (!tenant->charges.empty()) cluster.book.SetCharges(*tenant, {});
  }
  for (const auto& [key, workload] : cluster.workloads) {
    Detach(cluster, *workload);
    workload->queue = nullptr;
    if (workload->standing != nullptr) workload->standing->queue = nullptr;
  }
  cluster.round.clear();
  cluster.refusals.clear();
  cluster.queues = QuotaTree(cluster.catalog, std::move(project_specs), cluster.settings);
  for (const auto& [uid, tenant] : cluster.tenants) {
    Enrol(cluster, *tenant);
    Requeue(cluster, *tenant->workload);
  }
  cluster.book.NoteNewRoom();
}

void AssignNodes(Cluster& cluster) {
  for (const auto& host : cluster.book.hosts()) host->project.clear();
  for (const auto& [name, queue] : cluster.queues.projects) {
    for (const std::string& node : cluster.catalog.projects.at(name).nodes) {
      if (NodeInfo* const host = cluster.book.FindHost(node)) host->project = name;
    }
  }
}

}  // namespace

void Enrol(Cluster& cluster, PodInfo& tenant) {
  QueueAssignment standing = AssignQueue(cluster, tenant);
  const bool joins = tenant.workload == nullptr || tenant.workload->stands().gang != standing.gang;
  if (joins) {
    const EventTime admitted = tenant.workload == nullptr
                                   ? EventTime{tenant.started, tenant.created.sequence}
                                   : tenant.workload->admitted;
    Withdraw(cluster, tenant);
    tenant.workload = &WorkloadFor(cluster, standing.gang);
    tenant.workload->pods.push_back(&tenant);
    if (tenant.running) ++tenant.workload->pods_started;
    if (tenant.host != nullptr || tenant.workload->pods.size() == 1)
      SetAdmitted(*tenant.workload, admitted);
  }
  if (joins || standing != tenant.workload->stands()) {
    Adopt(cluster, *tenant.workload, tenant, std::move(standing));
    Requeue(cluster, *tenant.workload);
  }
  Recharge(cluster.book, cluster.queues, tenant);
}

void Withdraw(Cluster& cluster, PodInfo& tenant) {
  Workload* const workload = std::exchange(tenant.workload, nullptr);
  if (workload == nullptr) return;
  std::erase(workload->pods, &tenant);
  if (!workload->pods.empty()) return Requeue(cluster, *workload);

  Detach(cluster, *workload);
  cluster.gangs.erase(workload->stands().gang);
  cluster.workloads.erase(workload);
}

void Refresh(Cluster& cluster) {
  Catalog& catalog = cluster.catalog;
  const std::set<NodeInfo*> hosts = cluster.book.TakeChangedHosts();
  const std::set<std::string> namespaces = std::exchange(catalog.changed_namespaces, {});
  const bool queues_changed = std::exchange(catalog.queues_changed, false);
  if (!queues_changed && catalog.projects.empty() && catalog.cluster_queues.empty() &&
      catalog.local_queues.empty())
    return;
  if (queues_changed || !hosts.empty()) {
    const Capacity before = std::exchange(cluster.capacity, SurveyCapacity(cluster.book));
    if (queues_changed || before != cluster.capacity)
      cluster.shortfalls = Shortfalls(catalog.projects, cluster.capacity);
    std::vector<QueueSpec> specs = CompileProjects(catalog, cluster.capacity, cluster.settings);
    if (queues_changed || specs != cluster.queues.project_specs) Rebuild(cluster, std::move(specs));
    AssignNodes(cluster);
    cluster.out_of_reach = OutOfReach(cluster.book, catalog.projects, cluster.settings.zone_label);
  }
  for (const NodeInfo* host : hosts) {
    for (PodInfo* tenant : std::vector(host->tenants))
      Recharge(cluster.book, cluster.queues, *tenant);
  }
  if (namespaces.empty()) return;
  for (const auto& [uid, tenant] : cluster.tenants) {
    if (!namespaces.contains(tenant->name.ns)) continue;
    Enrol(cluster, *tenant);
    // Its owner may have been resumed.
    Workload& workload = *tenant->workload;
    if (!workload.stands().gang.kind.empty() && workload.pods.front() == tenant.get())
      Requeue(cluster, workload);
  }
}

}  // namespace amvgpu
