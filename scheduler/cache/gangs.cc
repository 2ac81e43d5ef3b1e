#include "scheduler/cache/gangs.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

// Of the Jobs that an owner has made, directly or through a JobSet.
std::int64_t PodsDoneInJobs(const Catalog& catalog, const ObjectKey& gang) {
  const OwnerName name{gang.kind, gang.name};
  std::int64_t done = 0;
  for (auto job = catalog.owners.lower_bound({"Job", gang.ns});
       job != catalog.owners.end() && job->first.kind == "Job" && job->first.ns == gang.ns; ++job) {
    const OwnerName& parent = job->second.parent;
    const Owner* const between =
        job->second.pods_done == 0
            ? nullptr
            : Find(catalog.owners, ObjectKey{parent.kind, gang.ns, parent.name});
    if (between != nullptr && !between->has_later_jobs &&
        (parent == name || between->parent == name))
      done += job->second.pods_done;
  }
  return done;
}

bool IsYielding(const Cache& cache, const ObjectKey& owner) {
  const Backoff* const backoff = Find(cache.backoffs(), owner);
  if (backoff == nullptr || cache.now() >= backoff->suspended_until) return false;
  const Workload* const* const other = Find(cache.gangs(), backoff->yielded_to);
  return backoff->yielded_to.kind.empty() || (other != nullptr && LacksPods(cache, **other));
}

}  // namespace

// A Job's size follows its status. Other gangs need fewer pods as members succeed.
std::int64_t PodsNeeded(const Cache& cache, const Workload& workload) {
  const QueueAssignment& assignment = workload.assignment();
  if (assignment.gang.kind.empty() || assignment.gang.kind == "Job" || assignment.size <= 0)
    return assignment.size;
  const std::int64_t done = cache.SucceededIn(assignment.gang);
  // A group's name can be used again while the pods of its last run are still there.
  return assignment.size - (assignment.gang.kind == kPodGroup
                                ? done % assignment.size
                                : done + PodsDoneInJobs(cache.catalog(), assignment.gang));
}

bool LacksPods(const Cache& cache, const Workload& workload) {
  return workload.is_gang() && !workload.started && CountPods(workload, [](const PodInfo& it) {
                                                      return it.state == PodState::kPending;
                                                    }) < PodsNeeded(cache, workload);
}

// A gang that has grown since its admission has started all the same.
bool IsStarting(const Cache& cache, const Workload& workload) {
  if (!workload.started || workload.assignment().size < 2 ||
      CountPods(workload, [](const PodInfo& it) { return it.state == PodState::kNominated; }) > 0)
    return false;
  if (workload.pods_admitted > 0 && workload.pods_started >= workload.pods_admitted) return false;
  const bool one_is_late = workload.pods_admitted > 0 || CountPods(workload, [](const PodInfo& it) {
                                                           return IsActive(it) && !it.running;
                                                         }) > 0;
  return one_is_late && workload.pods_started < PodsNeeded(cache, workload);
}

std::vector<const PodInfo*> NextToAdmit(const Workload& workload) {
  std::vector<const PodInfo*> pods;
  for (const PodInfo* pod : workload.pods) {
    if (AwaitsDecision(*pod)) pods.push_back(pod);
  }
  const std::int64_t wanted =
      workload.started ? 1 : std::max<std::int64_t>(workload.assignment().size, 1);
  if (std::ssize(pods) <= wanted) return pods;
  std::ranges::partial_sort(pods, pods.begin() + wanted, {}, &PodInfo::created);
  pods.resize(wanted);
  return pods;
}

bool NeedsReplacement(const Cache& cache, const PodInfo& pod) {
  if (pod.state != PodState::kBound || pod.eviction || cache.settings().vacancy_seconds == 0 ||
      pod.workload->pods.size() < 2)
    return false;
  const auto others = [&](const auto& test) {
    return CountPods(*pod.workload, [&](const PodInfo& it) { return &it != &pod && test(it); });
  };
  const std::int64_t active = others(IsActive);
  return active > 0 && active + others([](const PodInfo& it) { return HasEnded(it); }) <
                           PodsNeeded(cache, *pod.workload);
}

const PodInfo* FindReplaced(const PodInfo& pod) {
  const std::vector<const PodInfo*>& pods = pod.workload->pods;
  const PodInfo* const* found = FindIf(
      pods, [&](const PodInfo* it) { return HasEnded(*it) && AreInterchangeable(*it, pod); });
  if (found == nullptr) found = FindIf(pods, [](const PodInfo* it) { return HasEnded(*it); });
  return found == nullptr ? nullptr : *found;
}

bool IsOursToStart(const Cache& cache, const ObjectKey& key, const Owner& owner) {
  if (!owner.awaits_queue || !cache.settings().serves_kueue ||
      !cache.catalog().local_queues.contains({"LocalQueue", key.ns, owner.options.queue}))
    return false;
  const Owner* const parent =
      Find(cache.catalog().owners, ObjectKey{owner.parent.kind, key.ns, owner.parent.name});
  if (parent != nullptr) return !parent->suspended;
  // One of a kind that we read is only late.
  return FindOwnerKind(owner.parent.kind) == nullptr || cache.settings().is_plan;
}

std::vector<ObjectKey> OwnersToResume(const Cache& cache) {
  std::vector<ObjectKey> keys;
  for (const auto& [key, owner] : cache.catalog().owners) {
    if (IsOursToStart(cache, key, owner)) keys.push_back(key);
    if (!owner.suspended_by_us) continue;
    const Workload* const* const gang = Find(cache.gangs(), key);
    const bool has_room = gang != nullptr && CountPods(**gang, [](const PodInfo& it) {
                                               return it.node != nullptr;
                                             }) > 0;
    if (!owner.suspended || (!has_room && !IsYielding(cache, key))) keys.push_back(key);
  }
  return keys;
}

}  // namespace amvgpu
