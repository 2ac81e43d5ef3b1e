#include "policy/quota/membership.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/quota/cost.h"

namespace amvgpu {
namespace {

// What a pod's owners say about it.
struct Lineage {
  QueueLabels labels;
  ObjectKey gang;  // no kind if it starts alone
  const Owner* sized_by = nullptr;
  Time created = 0;
  std::string unknown;  // an owner that the watch has not brought yet
};

Lineage TraceOwners(const Cluster& cluster, const Tenant& tenant) {
  constexpr int kLongestChain = 4;
  Lineage lineage{tenant.origin->labels};
  OwnerName name = tenant.origin->owner;
  for (int depth = 0; depth < kLongestChain; ++depth) {
    const OwnerKind* const kind = FindOwnerKind(name.kind);
    if (kind == nullptr || (!kind->can_be_suspended() && !cluster.settings.serves_kueue)) break;
    const ObjectKey key{name.kind, tenant.name.ns, name.name};
    const Owner* const owner = Find(cluster.catalog.owners, key);
    if (owner == nullptr) {
      if (kind->can_be_suspended() || cluster.catalog.HasLocalQueues(key.ns))
        lineage.unknown = fmt::format("{} {}", key.kind, key.name);
      break;
    }
    if (!owner->labels.queue.empty()) lineage.labels.queue = owner->labels.queue;
    if (!owner->labels.priority_class.empty())
      lineage.labels.priority_class = owner->labels.priority_class;
    // Jobs that it makes only once its other pods run must not be waited for.
    if (owner->has_later_jobs && lineage.gang.kind == "Job") break;
    if (kind->can_be_suspended()) {
      lineage.gang = key;
      lineage.created = owner->created;
      if (owner->pods > 0 || lineage.sized_by == nullptr) lineage.sized_by = owner;
    }
    name = owner->parent;
  }
  return lineage;
}

void FindKueueQueue(const Cluster& cluster, const Tenant& tenant, const std::string& label,
                    Standing& standing) {
  const std::string& ns = tenant.name.ns;
  standing.local_queue = label.empty() ? "default" : label;
  const LocalQueue* const local =
      Find(cluster.catalog.local_queues, ObjectKey{"LocalQueue", ns, standing.local_queue});
  if (local == nullptr && label.empty() && tenant.seat == nullptr)
    return standing.local_queue.clear();
  const std::string name = tenant.seat != nullptr ? tenant.seat->queue
                           : local != nullptr     ? local->cluster_queue
                                                  : "";
  if (Queue* const* const queue = Find(cluster.queues.cluster_queues, name))
    standing.queue = *queue;
  const auto block = [&](const char* reason, std::string message) {
    standing.obstacle = {reason, std::move(message)};
  };
  if (local == nullptr)
    return block(
        reasons::kMisconfigured,
        fmt::format("LocalQueue {} does not exist in this namespace.", standing.local_queue));
  if (standing.queue == nullptr)
    return block(reasons::kMisconfigured, fmt::format("ClusterQueue {} does not exist.", name));
  const Queue& queue = *standing.queue;
  standing.drained = std::max(local->stop, queue.spec.stop) == StopPolicy::kHoldAndDrain;
  if (local->stop != StopPolicy::kNone)
    return block(reasons::kSuspended,
                 fmt::format("LocalQueue {} is stopped.", standing.local_queue));
  if (!queue.is_active())
    return block(
        queue.spec.stop == StopPolicy::kNone ? reasons::kMisconfigured : reasons::kSuspended,
        fmt::format("{} is inactive: {}.", queue.Title(), queue.inactive.message));
  const Labels* const known = Find(cluster.catalog.namespaces, ns);
  Labels labels = known == nullptr ? Labels() : *known;
  labels["kubernetes.io/metadata.name"] = ns;
  if (!queue.spec.namespaces || !Matches(*queue.spec.namespaces, labels))
    block(reasons::kMisconfigured,
          fmt::format("The namespaceSelector of {} does not match this namespace.", queue.Title()));
}

Standing StandingOf(const Cluster& cluster, const Tenant& tenant) {
  const Origin& origin = *tenant.origin;
  const std::string& ns = tenant.name.ns;
  Standing standing;
  const bool has_kueue = cluster.catalog.HasLocalQueues(ns);
  standing.left_to_kueue = has_kueue && !cluster.settings.serves_kueue;
  const bool nothing_governs =
      cluster.queues.all.empty() && !has_kueue && origin.labels.queue.empty();
  if (nothing_governs || standing.left_to_kueue || cluster.settings.Exempts(ns)) return standing;

  const Lineage lineage = TraceOwners(cluster, tenant);
  if (Queue* const* const project = Find(cluster.queues.projects, ns)) {
    standing.queue = *project;
  } else if (cluster.settings.serves_kueue) {
    FindKueueQueue(cluster, tenant, lineage.labels.queue, standing);
  }
  if (standing.queue == nullptr && standing.obstacle.reason.empty() && tenant.ask->wants_cards())
    standing.queue = cluster.queues.other_namespaces;
  if (!lineage.unknown.empty() && (standing.queue != nullptr || has_kueue))
    standing.obstacle = {reasons::kWaitingForGroup,
                         fmt::format("Its owner, {}, has not been read yet.", lineage.unknown)};
  if (standing.queue == nullptr) return standing;

  if (!lineage.labels.priority_class.empty() && cluster.settings.serves_kueue) {
    const std::int64_t* const priority =
        Find(cluster.catalog.workload_priorities, lineage.labels.priority_class);
    if (priority == nullptr)
      standing.obstacle = {
          reasons::kMisconfigured,
          fmt::format("WorkloadPriorityClass {} does not exist.", lineage.labels.priority_class)};
    if (priority != nullptr) standing.priority = *priority;
  }
  if (tenant.belongs_to_node || tenant.stuck) return standing;  // it would shield its gang
  if (lineage.sized_by != nullptr) {
    standing.gang = lineage.gang;
    standing.size = standing.queue == cluster.queues.other_namespaces ? lineage.sized_by->gpu_pods
                                                                      : lineage.sized_by->pods;
    standing.created = lineage.created;
  } else if (!origin.group.empty()) {
    standing.gang = {kPodGroup, ns, origin.group};
    standing.size = origin.group_size;
    if (origin.group_size <= 0)
      standing.obstacle = {
          reasons::kMisconfigured,
          "A pod group's pods need the annotation kueue.x-k8s.io/pod-group-total-count."};
  }
  return standing;
}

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
void Adopt(Cluster& cluster, Workload& workload, const Tenant& tenant, Standing standing) {
  const bool is_led_by_another = tenant.host == nullptr && workload.started &&
                                 workload.queue != nullptr && standing.queue != workload.queue;
  if (is_led_by_another) standing.queue = workload.queue;
  const bool changes_queue = workload.queue != standing.queue;
  Detach(cluster, workload);
  workload.queue = standing.queue;
  workload.priority = tenant.priority;
  workload.created = tenant.created;
  workload.may_preempt = tenant.may_preempt && !standing.left_to_kueue;
  for (const Tenant* member : workload.pods) {
    workload.priority = std::max<std::int64_t>(workload.priority, member->priority);
    workload.created = std::min(workload.created, member->created);
  }
  if (standing.priority) workload.priority = *standing.priority;
  if (standing.created != 0) workload.created.time = standing.created;
  workload.standing =
      standing == Standing() ? nullptr : std::make_unique<Standing>(std::move(standing));
  for (Tenant* member : workload.pods) {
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
  cluster.queues = Queues(cluster.catalog, std::move(project_specs), cluster.settings);
  for (const auto& [uid, tenant] : cluster.tenants) {
    Enrol(cluster, *tenant);
    Requeue(cluster, *tenant->workload);
  }
  cluster.book.NoteNewRoom();
}

void NoteShortfalls(Cluster& cluster) {
  cluster.shortfalls.clear();
  for (const auto& [name, project] : cluster.catalog.projects) {
    const std::vector<std::string> shortfalls =
        Shortfalls(project, cluster.catalog.projects, cluster.capacity);
    if (!shortfalls.empty()) cluster.shortfalls[name] = Join(shortfalls, "; ");
  }
}

void AssignNodes(Cluster& cluster) {
  for (const auto& host : cluster.book.hosts()) host->project.clear();
  for (const auto& [name, queue] : cluster.queues.projects) {
    for (const std::string& node : cluster.catalog.projects.at(name).nodes) {
      if (Host* const host = cluster.book.FindHost(node)) host->project = name;
    }
  }
}

Status CheckZones(const Cluster& cluster, const ClusterPod& pod, const Project& project) {
  std::string foreign;
  const auto allows = [&](const Selector& selector) {
    return FindIf(selector, [&](const Requirement& it) {
             const auto accepts = [&](const std::string& zone) { return it.Accepts(&zone); };
             if (it.key != cluster.settings.zone_label || it.op != "In" ||
                 FindIf(project.zones, accepts) != nullptr)
               return false;
             foreign = Join(it.values, " or ");
             return true;
           }) == nullptr;
  };
  if (project.zones.empty() || !WantsCards(pod) ||
      (allows(pod.rules.selector) &&
       (pod.rules.affinity.empty() || FindIf(pod.rules.affinity, allows) != nullptr)))
    return OkStatus();
  return Invalid("project {} may not use zone {}; its zones are {}", project.name, foreign,
                 Join(project.zones, ", "));
}

}  // namespace

void Enrol(Cluster& cluster, Tenant& tenant) {
  Standing standing = StandingOf(cluster, tenant);
  const bool joins = tenant.workload == nullptr || tenant.workload->stands().gang != standing.gang;
  if (joins) {
    const Moment admitted = tenant.workload == nullptr
                                ? Moment{tenant.started, tenant.created.sequence}
                                : tenant.workload->admitted;
    Withdraw(cluster, tenant);
    tenant.workload = &WorkloadFor(cluster, standing.gang);
    tenant.workload->pods.push_back(&tenant);
    if (tenant.running) ++tenant.workload->pods_started;
    if (tenant.host != nullptr || tenant.workload->pods.size() == 1)
      tenant.workload->admitted = admitted;
  }
  if (joins || standing != tenant.workload->stands()) {
    Adopt(cluster, *tenant.workload, tenant, std::move(standing));
    Requeue(cluster, *tenant.workload);
  }
  Recharge(cluster.book, cluster.queues, tenant);
}

void Withdraw(Cluster& cluster, Tenant& tenant) {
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
  const std::set<Host*> hosts = cluster.book.TakeChangedHosts();
  const std::set<std::string> namespaces = std::exchange(catalog.changed_namespaces, {});
  const bool queues_changed = std::exchange(catalog.queues_changed, false);
  if (!queues_changed && catalog.projects.empty() && catalog.cluster_queues.empty() &&
      catalog.local_queues.empty())
    return;
  if (queues_changed || !hosts.empty()) {
    const Capacity before = std::exchange(cluster.capacity, SurveyCapacity(cluster.book));
    if (queues_changed || before != cluster.capacity) NoteShortfalls(cluster);
    std::vector<QueueSpec> specs = CompileProjects(catalog, cluster.capacity, cluster.settings);
    if (queues_changed || specs != cluster.queues.project_specs) Rebuild(cluster, std::move(specs));
    AssignNodes(cluster);
    cluster.out_of_reach = OutOfReach(cluster.book, catalog.projects, cluster.settings.zone_label);
  }
  for (const Host* host : hosts) {
    for (Tenant* tenant : std::vector(host->tenants))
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

std::set<std::string> GovernedNamespaces(const Cluster& cluster) {
  std::set<std::string> namespaces;
  for (const auto& [name, queue] : cluster.queues.projects) namespaces.insert(name);
  for (const auto& [key, queue] : cluster.catalog.local_queues) {
    if (cluster.settings.serves_kueue && !cluster.settings.Exempts(key.ns))
      namespaces.insert(key.ns);
  }
  return namespaces;
}

// The catalog serves here, because a standby compiles no queues.
StatusOr<bool> MayBeGoverned(const Cluster& cluster, const ClusterPod& pod) {
  const Catalog& catalog = cluster.catalog;
  const bool has_kueue = catalog.HasLocalQueues(pod.name.ns);
  if (cluster.settings.Exempts(pod.name.ns) || (has_kueue && !cluster.settings.serves_kueue))
    return false;
  // A pod with a node cannot have a gate. It counts once it is there.
  if (const Project* const project = Find(catalog.projects, pod.name.ns)) {
    RETURN_IF_ERROR(CheckZones(cluster, pod, *project));
    return pod.node.empty();
  }
  const bool names_queue = cluster.settings.serves_kueue && !pod.origin.labels.queue.empty();
  const bool has_queue =
      names_queue || catalog.local_queues.contains({"LocalQueue", pod.name.ns, "default"});
  if (has_queue && !pod.node.empty() && !pod.is_mirror)
    return Invalid(
        "spec.nodeName would skip the queue; use a nodeSelector on kubernetes.io/hostname");
  return pod.node.empty() &&
         (has_kueue || names_queue || (WantsCards(pod) && !catalog.projects.empty()));
}

}  // namespace amvgpu
