#include "scheduler/cache/assignment.h"

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/elasticity_rules.h"
#include "scheduler/cache/owner_chain.h"

namespace amvgpu {
namespace {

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

void FindQueue(const Cache& cache, const PodInfo& pod, const WorkloadOptions& options,
               QueueAssignment& assignment) {
  if (const Queue* const* const project = Find(cache.quotas().projects, pod.name.ns)) {
    assignment.queue = *project;
  } else if (cache.settings().serves_kueue) {
    FindKueueQueue(cache, pod, options.queue, assignment);
  }
  if (assignment.queue == nullptr && assignment.obstacle.reason.empty() &&
      pod.requirements->uses_devices())
    assignment.queue = cache.quotas().other_namespaces;
}

// An owner that gives a gang its size is waited for until it comes. Any other may have been deleted
// with its pods left behind, so it is waited for only a moment.
void AwaitLateOwner(const Cache& cache, const PodInfo& pod, const OwnerName& late,
                    QueueAssignment& assignment) {
  constexpr Time kWatchesAgreeWithin = 5000;
  if (late.kind.empty()) return;
  if (!IsGangKind(late.kind)) {
    if (pod.node != nullptr || std::abs(cache.now() - pod.created.time) > kWatchesAgreeWithin)
      return;
    assignment.awaits_owner = true;
  }
  assignment.obstacle = {
      reasons::kWaitingForGroup,
      fmt::format("Its owner, {} {}, has not been read yet.", late.kind, late.name)};
}

void ApplyOptions(const Cache& cache, const WorkloadOptions& options, QueueAssignment& assignment) {
  assignment.is_preemptible = options.preemptible.value_or(true);
  assignment.time_limit = options.time_limit;
  if (!options.admission_gates.empty())
    assignment.obstacle = {
        reasons::kSuspended,
        fmt::format("It waits until its annotation {}, which names {}, is removed.",
                    names::kAdmissionGates, Quote(options.admission_gates))};
  if (options.priority_class.empty() || !cache.settings().serves_kueue) return;
  if (const std::int64_t* const priority =
          Find(cache.catalog().workload_priorities, options.priority_class)) {
    assignment.priority = *priority;
  } else {
    assignment.obstacle = {
        reasons::kMisconfigured,
        fmt::format("WorkloadPriorityClass {} does not exist.", options.priority_class)};
  }
}

// Unless its annotation says otherwise. A Job with more completions than pods is a sweep of
// separate tasks, but Kueue admits every Job whole.
bool StartsTogether(const OwnerChain& owners, const Queue* queue) {
  if (owners.options.gang) return *owners.options.gang;
  if (queue == nullptr) return false;
  if (owners.gang.kind != "Job" || queue->source == Queue::Source::kKueue) return true;
  return queue->source == Queue::Source::kProject && !owners.sized_by->is_sweep;
}

void FindGang(const Cache& cache, const PodInfo& pod, const OwnerChain& owners,
              QueueAssignment& assignment) {
  const OwnerInfo& info = *pod.owner;
  // Such a pod would shield its gang from eviction.
  if (pod.belongs_to_node || pod.deletion == Deletion::kOverdue) return;
  // Elsewhere the webhook sees only pods with GPUs.
  const bool gates_all_pods =
      assignment.queue != nullptr && assignment.queue != cache.quotas().other_namespaces;
  if (!gates_all_pods && !pod.requirements->uses_devices()) return;
  // A Job's pods that name a ResourceClaim need its devices once, so the first makes room for all.
  if (owners.gang.kind == "Job" && !pod.requirements->shared_claims.empty()) return;
  if (owners.sized_by != nullptr && StartsTogether(owners, assignment.queue)) {
    assignment.gang = owners.gang;
    assignment.size = gates_all_pods ? owners.sized_by->pods : owners.sized_by->gpu_pods;
    assignment.created = owners.created;
    assignment.is_partial =
        owners.options.min_pods > 0 && owners.options.min_pods < assignment.size;
    if (assignment.is_partial) assignment.size = owners.options.min_pods;
  } else if (!info.group.empty() && owners.options.gang.value_or(assignment.queue != nullptr)) {
    assignment.gang = {kPodGroup, pod.name.ns, info.group};
    assignment.size = info.group_size;
    if (info.group_size <= 0)
      assignment.obstacle = {
          reasons::kMisconfigured,
          "A pod group's pods need the annotation kueue.x-k8s.io/pod-group-total-count."};
  }
}

// The pod's options with those of its gang's other pods, so that their order does not matter.
WorkloadOptions OptionsOfGang(const Cache& cache, const PodInfo& pod, const OwnerChain& owners,
                              const ObjectKey& gang) {
  const Workload* const* const workload = Find(cache.gangs(), gang);
  if (workload == nullptr) return owners.options;
  const auto rank = [&](const std::string& priority_class) {
    const std::int64_t* const priority = Find(cache.catalog().workload_priorities, priority_class);
    return std::tuple(!priority_class.empty(), priority == nullptr,
                      priority == nullptr ? 0 : *priority);
  };
  OwnerInfo combined = *pod.owner;
  WorkloadOptions& all = combined.options;
  for (const PodInfo* member : (*workload)->pods) {
    if (member->owner == pod.owner) continue;
    const WorkloadOptions& its = member->owner->options;
    if (!its.preemptible.value_or(true)) all.preemptible = false;
    if (its.time_limit > 0 && (all.time_limit == 0 || its.time_limit < all.time_limit))
      all.time_limit = its.time_limit;
    all.admission_gates = std::max(all.admission_gates, its.admission_gates);
    if (rank(its.priority_class) > rank(all.priority_class))
      all.priority_class = its.priority_class;
  }
  return TraceOwners(cache.catalog(), cache.settings(), pod.name.ns, combined).options;
}

std::vector<std::string> ElasticityWithoutEffect(const PodInfo& pod,
                                                 const QueueAssignment& assignment) {
  std::vector<std::string> sentences;
  const auto note = [&](std::optional<bool> is_asked_for, const char* key, const char* why) {
    if (is_asked_for.value_or(false) && why != nullptr)
      sentences.push_back(fmt::format("{} does not apply to the pod, because {}", key, why));
  };
  note(assignment.elasticity.movable, names::kMovable, WhyNeverMovable(pod, assignment));
  note(assignment.elasticity.burst, names::kBurst, WhyNeverBursts(pod, assignment));
  return sentences;
}

Condition WarningOfIgnored(const std::vector<std::string>& sentences) {
  if (sentences.empty()) return {};
  return {"OptionIgnored", fmt::format("This has no effect: {}.", Join(sentences, "; "))};
}

// A sentence for each key that is valid, but has no effect on this pod.
std::vector<std::string> KeysWithoutEffect(const Cache& cache, const PodInfo& pod,
                                           const OwnerChain& owners,
                                           const QueueAssignment& assignment) {
  const WorkloadOptions& options = owners.options;
  const OwnerInfo& info = *pod.owner;
  const Queue* const queue = assignment.queue;
  std::vector<std::string> sentences;
  const auto note = [&](bool is_ignored, const char* key, std::string_view why) {
    if (is_ignored) sentences.push_back(fmt::format("{} {}", key, why));
  };
  constexpr const char* kNeedsKueue = "needs coordinator.kueue.enabled";
  // With an obstacle, its queue or its owner may still come.
  if (queue == nullptr && assignment.obstacle.reason.empty()) {
    constexpr const char* kNeedsQuota = "has an effect only under a Project or a ClusterQueue";
    note(options.preemptible.has_value(), names::kPreemptible, kNeedsQuota);
    note(options.time_limit > 0, names::kTimeLimit, kNeedsQuota);
    note(!options.admission_gates.empty(), names::kAdmissionGates, kNeedsQuota);
    note(!options.priority_class.empty(), names::kWorkloadPriority, kNeedsQuota);
    note(!info.group.empty() && !options.gang, names::kGroupName, kNeedsQuota);
  }
  const bool is_under_project = queue != nullptr && queue->source == Queue::Source::kProject;
  note(!options.queue.empty() && assignment.local_queue.empty(), names::kQueueName,
       is_under_project ? "selects no queue in a namespace that has a Project" : kNeedsKueue);
  note(queue != nullptr && !options.priority_class.empty() && !cache.settings().serves_kueue,
       names::kWorkloadPriority, kNeedsKueue);
  note(info.group_size > 0 && info.group.empty(), names::kGroupSize,
       fmt::format("needs the label {}", names::kGroupName));
  if (!owners.late.kind.empty()) return sentences;

  const bool has_gpus = pod.requirements->uses_devices();
  const bool is_alone = assignment.gang.kind.empty();
  note(options.min_pods > 0 && (is_alone || assignment.gang.kind == kPodGroup) &&
           (has_gpus || queue != nullptr),
       names::kMinParallelism, "applies only to a job whose pods start together");
  note(options.gang.value_or(false) && is_alone && has_gpus, names::kGang,
       "needs an owner that states its number of pods, such as a Job, or a pod group");
  for (std::string& sentence : ElasticityWithoutEffect(pod, assignment))
    sentences.push_back(std::move(sentence));
  const auto is_counted = [&](const Account& it) {
    return pod.requirements->requests.contains(it.resource);
  };
  note(is_under_project && !assignment.is_preemptible && is_alone && !has_gpus &&
           std::ranges::none_of(queue->accounts, is_counted),
       names::kPreemptible, "protects only what a quota counts, and none counts this pod");
  return sentences;
}

Condition WarningFor(const Cache& cache, const PodInfo& pod, const OwnerChain& owners,
                     const QueueAssignment& assignment) {
  const WorkloadOptions& options = owners.options;
  std::vector<std::string> ignored = options.ignored;
  for (std::string& sentence : KeysWithoutEffect(cache, pod, owners, assignment))
    ignored.push_back(std::move(sentence));
  if (!ignored.empty()) return WarningOfIgnored(ignored);
  if (owners.unread.kind.empty() || !options.queue.empty() || !cache.settings().serves_kueue ||
      GovernanceOf(pod.name.ns, cache.catalog(), cache.settings()) != Governance::kLocalQueues)
    return {};
  return {"OwnerNotRead",
          fmt::format(
              "amvgpu may not read this pod's owner, {} {}, so a queue label there does not count. "
              "Label the pods, or have an administrator add the kind to coordinator.ownerKinds.",
              owners.unread.kind, owners.unread.name)};
}

Time YieldsUntil(const Cache& cache, const PodInfo& pod, const ObjectKey& gang) {
  const Backoff* const backoff =
      cache.backoffs().empty() ? nullptr : Find(cache.backoffs(), IdentityOf(pod, gang));
  const Time until = std::max(backoff == nullptr ? 0 : backoff->yields_until,
                              pod.scheduling ? pod.scheduling->yields_until : 0);
  return cache.now() < until ? until : 0;
}

}  // namespace

QueueAssignment AssignQueue(const Cache& cache, const PodInfo& pod) {
  const std::string& ns = pod.name.ns;
  const Governance governance = GovernanceOf(ns, cache.catalog(), cache.settings());
  QueueAssignment assignment;
  const bool may_have_queue = governance != Governance::kNone ||
                              !pod.owner->options.queue.empty() ||
                              !cache.quotas().cluster_queues.empty();
  if (governance == Governance::kExempt || (!may_have_queue && !pod.requirements->uses_devices()))
    return assignment;

  const OwnerChain owners = TraceOwners(cache.catalog(), cache.settings(), ns, *pod.owner);
  if (pod.requirements->wants_devices()) assignment.elasticity = owners.options.elasticity;
  assignment.left_to_kueue =
      governance == Governance::kRealKueue && owners.options.managed_by_kueue;
  if (assignment.left_to_kueue) {
    if (pod.state < PodState::kBound)
      assignment.warning = WarningOfIgnored(ElasticityWithoutEffect(pod, assignment));
    return assignment;
  }
  FindQueue(cache, pod, owners.options, assignment);
  if (assignment.queue != nullptr || governance == Governance::kLocalQueues ||
      owners.options.gang.value_or(false))
    AwaitLateOwner(cache, pod, owners.late, assignment);
  FindGang(cache, pod, owners, assignment);
  if (assignment.queue != nullptr)
    ApplyOptions(cache, OptionsOfGang(cache, pod, owners, assignment.gang), assignment);
  if (pod.state >= PodState::kBound) return assignment;
  assignment.yields_until = YieldsUntil(cache, pod, assignment.gang);
  assignment.warning = WarningFor(cache, pod, owners, assignment);
  return assignment;
}

}  // namespace amvgpu
