#include "policy/quota/standing.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "policy/explain.h"

namespace amvgpu {
namespace {

// What a pod's owners say about it.
struct OwnerChain {
  QueueLabels labels;
  ObjectKey gang;  // no kind if it starts alone
  const Owner* sized_by = nullptr;
  Time created = 0;
  std::string unknown;  // an owner that the watch has not brought yet
};

OwnerChain TraceOwners(const Cluster& cluster, const PodInfo& tenant) {
  constexpr int kLongestChain = 4;
  OwnerChain owners{tenant.origin->labels};
  OwnerName name = tenant.origin->owner;
  for (int depth = 0; depth < kLongestChain; ++depth) {
    const OwnerKind* const kind = FindOwnerKind(name.kind);
    if (kind == nullptr || (!kind->can_be_suspended() && !cluster.settings.serves_kueue)) break;
    const ObjectKey key{name.kind, tenant.name.ns, name.name};
    const Owner* const owner = Find(cluster.catalog.owners, key);
    if (owner == nullptr) {
      if (kind->can_be_suspended() || cluster.catalog.HasLocalQueues(key.ns))
        owners.unknown = fmt::format("{} {}", key.kind, key.name);
      break;
    }
    if (!owner->labels.queue.empty()) owners.labels.queue = owner->labels.queue;
    if (!owner->labels.priority_class.empty())
      owners.labels.priority_class = owner->labels.priority_class;
    // Jobs that it makes only once its other pods run must not be waited for.
    if (owner->has_later_jobs && owners.gang.kind == "Job") break;
    if (kind->can_be_suspended()) {
      owners.gang = key;
      owners.created = owner->created;
      if (owner->pods > 0 || owners.sized_by == nullptr) owners.sized_by = owner;
    }
    name = owner->parent;
  }
  return owners;
}

void FindKueueQueue(const Cluster& cluster, const PodInfo& tenant, const std::string& label,
                    QueueAssignment& standing) {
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
  if (project.zones.empty() || !WantsDevices(pod) ||
      (allows(pod.rules.selector) &&
       (pod.rules.affinity.empty() || FindIf(pod.rules.affinity, allows) != nullptr)))
    return OkStatus();
  return Invalid("project {} may not use zone {}; its zones are {}", project.name, foreign,
                 Join(project.zones, ", "));
}

}  // namespace

QueueAssignment AssignQueue(const Cluster& cluster, const PodInfo& tenant) {
  const OwnerInfo& origin = *tenant.origin;
  const std::string& ns = tenant.name.ns;
  QueueAssignment standing;
  const bool has_kueue = cluster.catalog.HasLocalQueues(ns);
  standing.left_to_kueue = has_kueue && !cluster.settings.serves_kueue;
  const bool nothing_governs =
      cluster.queues.all.empty() && !has_kueue && origin.labels.queue.empty();
  if (nothing_governs || standing.left_to_kueue || cluster.settings.Exempts(ns)) return standing;

  const OwnerChain owners = TraceOwners(cluster, tenant);
  if (Queue* const* const project = Find(cluster.queues.projects, ns)) {
    standing.queue = *project;
  } else if (cluster.settings.serves_kueue) {
    FindKueueQueue(cluster, tenant, owners.labels.queue, standing);
  }
  if (standing.queue == nullptr && standing.obstacle.reason.empty() &&
      tenant.requirements->wants_devices())
    standing.queue = cluster.queues.other_namespaces;
  if (!owners.unknown.empty() && (standing.queue != nullptr || has_kueue))
    standing.obstacle = {reasons::kWaitingForGroup,
                         fmt::format("Its owner, {}, has not been read yet.", owners.unknown)};
  if (standing.queue == nullptr) return standing;

  if (!owners.labels.priority_class.empty() && cluster.settings.serves_kueue) {
    const std::int64_t* const priority =
        Find(cluster.catalog.workload_priorities, owners.labels.priority_class);
    if (priority == nullptr)
      standing.obstacle = {
          reasons::kMisconfigured,
          fmt::format("WorkloadPriorityClass {} does not exist.", owners.labels.priority_class)};
    if (priority != nullptr) standing.priority = *priority;
  }
  if (tenant.belongs_to_node || tenant.stuck) return standing;  // it would shield its gang
  if (owners.sized_by != nullptr) {
    standing.gang = owners.gang;
    standing.size = standing.queue == cluster.queues.other_namespaces ? owners.sized_by->gpu_pods
                                                                      : owners.sized_by->pods;
    standing.created = owners.created;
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
         (has_kueue || names_queue || (WantsDevices(pod) && !catalog.projects.empty()));
}

}  // namespace amvgpu
