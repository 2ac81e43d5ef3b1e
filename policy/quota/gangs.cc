#include "policy/quota/gangs.h"

#include <algorithm>

#include "base/collections.h"
#include "policy/evictions.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/observe.h"

namespace amvgpu {
namespace {

template <typename Test>
std::int64_t CountPods(const Workload& workload, const Test& test) {
  return std::count_if(workload.pods.begin(), workload.pods.end(),
                       [&](const PodInfo* tenant) { return test(*tenant); });
}

bool IsVacancy(const PodInfo& tenant) { return tenant.vacant_until != 0; }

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

// A Job's size follows its status. Other gangs need fewer pods as members succeed.
std::int64_t PodsNeeded(const Cluster& cluster, const Workload& workload) {
  const QueueAssignment& standing = workload.stands();
  if (standing.gang.kind.empty() || standing.gang.kind == "Job" || standing.size <= 0)
    return standing.size;
  const auto* const succeeded = Find(cluster.succeeded, standing.gang);
  const std::int64_t done = succeeded == nullptr ? 0 : std::ssize(*succeeded);
  // A group's name can be used again while the pods of its last run are still there.
  return standing.size - (standing.gang.kind == kPodGroup
                              ? done % standing.size
                              : done + PodsDoneInJobs(cluster.catalog, standing.gang));
}

// A gang that has grown since its admission has started all the same.
bool IsStarting(const Cluster& cluster, const Workload& workload) {
  if (!workload.started || workload.stands().size < 2 ||
      CountPods(workload, [](const PodInfo& it) { return it.stage == PodState::kNominated; }) > 0)
    return false;
  if (workload.pods_admitted > 0 && workload.pods_started >= workload.pods_admitted) return false;
  const bool one_is_late = workload.pods_admitted > 0 || CountPods(workload, [](const PodInfo& it) {
                                                           return IsActive(it) && !it.running;
                                                         }) > 0;
  return one_is_late && workload.pods_started < PodsNeeded(cluster, workload);
}

void EndSurplusVacancies(Cluster& cluster, const Workload& workload,
                         std::vector<std::string>& ended) {
  if (CountPods(workload, IsVacancy) == 0) return;
  const std::int64_t active = CountPods(workload, IsActive);
  std::int64_t wanted = active == 0 ? 0 : PodsNeeded(cluster, workload) - active;
  for (const PodInfo* tenant : workload.pods) {
    if (IsVacancy(*tenant) && (cluster.now >= tenant->vacant_until || wanted-- <= 0))
      ended.push_back(tenant->uid);
  }
}

void EvictIfItNeverStarts(Cluster& cluster, Workload& workload) {
  if (!IsStarting(cluster, workload)) {
    workload.starting_since = 0;
    return;
  }
  if (workload.starting_since == 0) workload.starting_since = cluster.now;
  const int seconds = cluster.settings.group_timeout_seconds;
  if (seconds == 0 || cluster.now < workload.starting_since + Time{seconds} * 1000) return;
  EvictNow(cluster, workload,
           {kStartTimeout, fmt::format("Only {} of the {} pods of {} had started after {} seconds, "
                                       "so all make room and wait again",
                                       workload.pods_started, PodsNeeded(cluster, workload),
                                       NameOf(workload), seconds)});
}

}  // namespace

std::vector<PodInfo*> NextToAdmit(const Workload& workload) {
  std::vector<PodInfo*> pods;
  for (PodInfo* tenant : workload.pods) {
    if (AwaitsDecision(*tenant) &&
        (pods.empty() || (!workload.started && std::ssize(pods) < workload.stands().size)))
      pods.push_back(tenant);
  }
  return pods;
}

std::optional<Condition> WhyNotYet(Cluster& cluster, Workload& workload) {
  const QueueAssignment& standing = workload.stands();
  if (!standing.obstacle.reason.empty()) return standing.obstacle;
  if (workload.queue == nullptr) return std::nullopt;
  const Owner* const owner = Find(cluster.catalog.owners, standing.gang);
  if (CountPods(workload, [](const PodInfo& it) { return it.eviction != nullptr; }) > 0 ||
      (owner != nullptr && owner->suspended))
    return Condition{reasons::kSuspended,
                     fmt::format("The other pods of {} are being stopped.", NameOf(workload))};
  if (workload.started) return std::nullopt;
  const std::int64_t waiting = CountPods(workload, AwaitsDecision);
  if (const std::int64_t needed = PodsNeeded(cluster, workload); waiting < needed)
    return Condition{reasons::kWaitingForGroup,
                     fmt::format("The {} pods of {} start together, and only {} are waiting.",
                                 needed, NameOf(workload), waiting)};
  const Backoff* const setback = Find(cluster.setbacks, IdentityOf(workload));
  if (setback == nullptr || cluster.now >= setback->rests_until) return std::nullopt;
  workload.rests_until = setback->rests_until;
  return Condition{
      reasons::kBackingOff,
      fmt::format("It was evicted {} in a row, so it is next tried at {}.",
                  setback->count == 1 ? "once" : fmt::format("{} times", setback->count),
                  FormatTime(setback->rests_until))};
}

bool LeavesVacancy(const Cluster& cluster, const PodInfo& tenant) {
  if (tenant.stage != PodState::kBound || tenant.eviction != nullptr || IsVacancy(tenant) ||
      cluster.settings.vacancy_seconds == 0 || tenant.workload->pods.size() < 2)
    return false;
  const auto others = [&](const auto& test) {
    return CountPods(*tenant.workload,
                     [&](const PodInfo& it) { return &it != &tenant && test(it); });
  };
  const std::int64_t active = others(IsActive);
  return active > 0 && active + others(IsVacancy) < PodsNeeded(cluster, *tenant.workload);
}

PodInfo* VacancyFor(const PodInfo& tenant) {
  const std::vector<PodInfo*>& pods = tenant.workload->pods;
  PodInfo* const* found =
      FindIf(pods, [&](const PodInfo* it) { return IsVacancy(*it) && AreTwins(*it, tenant); });
  if (found == nullptr) found = FindIf(pods, [](const PodInfo* it) { return IsVacancy(*it); });
  return found == nullptr ? nullptr : *found;
}

void TendWorkloads(Cluster& cluster) {
  std::vector<std::string> ended;
  // A vacancy whose owner or queue has gone is in no gang.
  for (const auto& [key, workload] : cluster.workloads)
    EndSurplusVacancies(cluster, *workload, ended);
  for (const auto& [key, workload] : cluster.gangs) EvictIfItNeverStarts(cluster, *workload);
  for (const std::string& uid : ended) ForgetPod(cluster, uid);
  for (const Queue& queue : cluster.queues.all) {
    if (queue.source != Queue::Source::kKueue) continue;
    for (Workload* workload : std::set(queue.admitted)) {
      if (workload->stands().drained && workload->started)
        EvictNow(cluster, *workload, {"Stopped", "Its queue has stopPolicy: HoldAndDrain"});
    }
  }
  std::erase_if(cluster.setbacks,
                [&](const auto& entry) { return cluster.now > entry.second.forgotten_at; });
}

bool IsOursToStart(const Cluster& cluster, const ObjectKey& key, const Owner& owner) {
  return owner.awaits_queue && cluster.settings.serves_kueue &&
         cluster.catalog.local_queues.contains({"LocalQueue", key.ns, owner.labels.queue});
}

std::vector<ObjectKey> OwnersToResume(const Cluster& cluster) {
  std::vector<ObjectKey> keys;
  for (const auto& [key, owner] : cluster.catalog.owners) {
    if (IsOursToStart(cluster, key, owner)) keys.push_back(key);
    if (!owner.suspended_by_us) continue;
    Workload* const* const gang = Find(cluster.gangs, key);
    const bool has_room = gang != nullptr && CountPods(**gang, [](const PodInfo& it) {
                                               return it.host != nullptr;
                                             }) > 0;
    if (!owner.suspended || !has_room) keys.push_back(key);
  }
  return keys;
}

}  // namespace amvgpu
