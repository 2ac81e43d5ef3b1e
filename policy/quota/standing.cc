#include "policy/quota/standing.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "policy/explain.h"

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
