#include "scheduler/cache/assignment.h"

#include <algorithm>

#include "api/reasons.h"
#include "base/collections.h"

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

OwnerChain TraceOwners(const Cache& cache, const PodInfo& pod) {
  constexpr int kLongestChain = 4;
  OwnerChain owners{pod.owner->labels};
  OwnerName name = pod.owner->owner;
  for (int depth = 0; depth < kLongestChain; ++depth) {
    const OwnerKind* const kind = FindOwnerKind(name.kind);
    if (kind == nullptr || (!kind->can_be_suspended() && !cache.settings().serves_kueue)) break;
    const ObjectKey key{name.kind, pod.name.ns, name.name};
    const Owner* const owner = Find(cache.catalog().owners, key);
    if (owner == nullptr) {
      if (kind->can_be_suspended() || cache.catalog().HasLocalQueues(key.ns))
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

void FindKueueQueue(const Cache& cache, const PodInfo& pod, const std::string& label,
                    QueueAssignment& assignment) {
  const std::string& ns = pod.name.ns;
  assignment.local_queue = label.empty() ? "default" : label;
  const LocalQueue* const local =
      Find(cache.catalog().local_queues, ObjectKey{"LocalQueue", ns, assignment.local_queue});
  if (local == nullptr && label.empty() && pod.flavors == nullptr)
    return assignment.local_queue.clear();
  const std::string name = pod.flavors != nullptr ? pod.flavors->queue
                           : local != nullptr     ? local->cluster_queue
                                                  : "";
  if (const Queue* const* const queue = Find(cache.quotas().cluster_queues, name))
    assignment.queue = *queue;
  const auto block = [&](const char* reason, std::string message) {
    assignment.obstacle = {reason, std::move(message)};
  };
  if (local == nullptr)
    return block(
        reasons::kMisconfigured,
        fmt::format("LocalQueue {} does not exist in this namespace.", assignment.local_queue));
  if (assignment.queue == nullptr)
    return block(reasons::kMisconfigured, fmt::format("ClusterQueue {} does not exist.", name));
  const Queue& queue = *assignment.queue;
  assignment.drained = std::max(local->stop, queue.spec.stop) == StopPolicy::kHoldAndDrain;
  if (local->stop != StopPolicy::kNone)
    return block(reasons::kSuspended,
                 fmt::format("LocalQueue {} is stopped.", assignment.local_queue));
  if (!queue.is_active())
    return block(
        queue.spec.stop == StopPolicy::kNone ? reasons::kMisconfigured : reasons::kSuspended,
        fmt::format("{} is inactive: {}.", queue.Title(), queue.inactive.message));
  const Labels* const known = Find(cache.catalog().namespaces, ns);
  Labels labels = known == nullptr ? Labels() : *known;
  labels["kubernetes.io/metadata.name"] = ns;
  if (!queue.spec.namespaces || !Matches(*queue.spec.namespaces, labels))
    block(reasons::kMisconfigured,
          fmt::format("The namespaceSelector of {} does not match this namespace.", queue.Title()));
}

}  // namespace

QueueAssignment AssignQueue(const Cache& cache, const PodInfo& pod) {
  const OwnerInfo& info = *pod.owner;
  const std::string& ns = pod.name.ns;
  QueueAssignment assignment;
  const Governance governance = GovernanceOf(ns, cache.catalog(), cache.settings());
  const bool has_kueue = cache.catalog().HasLocalQueues(ns);
  assignment.left_to_kueue = governance == Governance::kRealKueue;
  const bool nothing_governs =
      cache.quotas().all.empty() && !has_kueue && info.labels.queue.empty();
  if (nothing_governs || assignment.left_to_kueue || governance == Governance::kExempt)
    return assignment;
  const OwnerChain owners = TraceOwners(cache, pod);
  if (const Queue* const* const project = Find(cache.quotas().projects, ns)) {
    assignment.queue = *project;
  } else if (cache.settings().serves_kueue) {
    FindKueueQueue(cache, pod, owners.labels.queue, assignment);
  }
  if (assignment.queue == nullptr && assignment.obstacle.reason.empty() &&
      pod.requirements->wants_devices())
    assignment.queue = cache.quotas().other_namespaces;
  if (!owners.unknown.empty() && (assignment.queue != nullptr || has_kueue))
    assignment.obstacle = {reasons::kWaitingForGroup,
                           fmt::format("Its owner, {}, has not been read yet.", owners.unknown)};
  if (assignment.queue == nullptr) return assignment;

  if (!owners.labels.priority_class.empty() && cache.settings().serves_kueue) {
    const std::int64_t* const priority =
        Find(cache.catalog().workload_priorities, owners.labels.priority_class);
    if (priority == nullptr)
      assignment.obstacle = {
          reasons::kMisconfigured,
          fmt::format("WorkloadPriorityClass {} does not exist.", owners.labels.priority_class)};
    if (priority != nullptr) assignment.priority = *priority;
  }
  if (pod.belongs_to_node || pod.deletion == Deletion::kOverdue)
    return assignment;  // it would shield its gang
  if (owners.sized_by != nullptr) {
    assignment.gang = owners.gang;
    assignment.size = assignment.queue == cache.quotas().other_namespaces
                          ? owners.sized_by->gpu_pods
                          : owners.sized_by->pods;
    assignment.created = owners.created;
  } else if (!info.group.empty()) {
    assignment.gang = {kPodGroup, ns, info.group};
    assignment.size = info.group_size;
    if (info.group_size <= 0)
      assignment.obstacle = {
          reasons::kMisconfigured,
          "A pod group's pods need the annotation kueue.x-k8s.io/pod-group-total-count."};
  }
  return assignment;
}

}  // namespace amvgpu
