#include "scheduler/decide/schedule.h"

#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/decide/under_quota.h"
#include "scheduler/fit/explain.h"
#include "scheduler/preemption/victims.h"

namespace amvgpu {
namespace {

std::optional<Victims> FindRoom(const Simulation& simulation, const PodInfo& pod,
                                const Search& search) {
  const Cache& cache = simulation.cache();
  // It was gated in case a queue governed it. The default scheduler will place it.
  if (!pod.requirements->wants_devices() && !cache.settings().places_every_pod)
    return Victims{&cache.nowhere()};
  if (const NodeInfo* const node = BestNode(simulation, search)) return Victims{node};
  const Workload& workload = *pod.workload;
  if (!workload.may_preempt || cache.lowest_priority() >= workload.priority) return std::nullopt;
  return FindVictims(simulation, search, pod, LowerPriority(workload));
}

// For a pod that no queue governs: onto free room, or at the cost of lower priorities.
Decision ScheduleByPriority(Simulation simulation, const PodInfo& pod) {
  const Search search = SearchFor(simulation, pod);
  const std::optional<Victims> found = FindRoom(simulation, pod, search);
  if (!found)
    return Wait{pod.workload, std::make_shared<Explanation>(ExplainNoRoom(simulation, search)),
                /*lacks_room=*/true};
  Admit admit;
  for (const Workload* victim : found->workloads) {
    simulation.Remove(*victim);
    admit.victims.push_back(
        {victim,
         {"Priority", fmt::format("Pre-empted by {}, whose priority {} is above this pod's {}",
                                  pod.name.Text(), pod.workload->priority, victim->priority)}});
  }
  admit.placements.push_back({&pod, found->node, AllocateOn(simulation, search, *found->node)});
  return admit;
}

}  // namespace

std::optional<Wait> WhyNotNow(const Cache& cache, const Workload& workload) {
  const auto wait = [&](Condition why, Time until = 0) {
    return Wait{.workload = &workload,
                .why = std::make_shared<Explanation>(std::move(why)),
                .until = until};
  };
  for (const PodInfo* pod : NextToAdmit(workload)) {
    if (!pod->requirements->validation_error.empty())
      return wait({reasons::kMisconfigured, pod->requirements->validation_error});
  }
  const QueueAssignment& assignment = workload.assignment();
  if (!assignment.obstacle.reason.empty()) return wait(assignment.obstacle);
  if (workload.queue == nullptr) return std::nullopt;
  const Owner* const owner = Find(cache.catalog().owners, assignment.gang);
  if (CountPods(workload, [](const PodInfo& it) { return it.eviction != nullptr; }) > 0 ||
      (owner != nullptr && owner->suspended))
    return wait({reasons::kSuspended,
                 fmt::format("The other pods of {} are being stopped.", NameOf(workload))});
  if (workload.started) return std::nullopt;
  const std::int64_t waiting = CountPods(workload, AwaitsDecision);
  if (const std::int64_t needed = PodsNeeded(cache, workload); waiting < needed)
    return wait({reasons::kWaitingForGroup,
                 fmt::format("The {} pods of {} start together, and only {} are waiting.", needed,
                             NameOf(workload), waiting)});
  const Backoff* const backoff =
      cache.backoffs().empty() ? nullptr : Find(cache.backoffs(), IdentityOf(workload));
  if (backoff == nullptr || cache.now() >= backoff->until) return std::nullopt;
  return wait({reasons::kBackingOff,
               fmt::format("It was evicted {} in a row, so it is next tried at {}.",
                           backoff->count == 1 ? "once" : fmt::format("{} times", backoff->count),
                           FormatTime(backoff->until))},
              backoff->until);
}

Decision Schedule(const Cache& cache, const Workload& workload) {
  if (std::optional<Wait> wait = WhyNotNow(cache, workload)) return *std::move(wait);
  const std::vector<const PodInfo*> pods = NextToAdmit(workload);
  Simulation simulation(cache);
  if (workload.queue == nullptr) return ScheduleByPriority(std::move(simulation), *pods.front());

  const PodInfo* const replaced = FindReplaced(*pods.front());
  if (replaced != nullptr) simulation.Without(*replaced);
  Decision decision = ScheduleUnderQuota(simulation, pods);
  if (auto* const admit = std::get_if<Admit>(&decision)) admit->replaced = replaced;
  if (auto* const wait = std::get_if<Wait>(&decision)) wait->replaced = replaced;
  return decision;
}

std::optional<Admit> MoveToFreeRoom(const Cache& cache, const PodInfo& pod) {
  Simulation simulation(cache);
  simulation.Without(pod);
  const Search search = SearchFor(simulation, pod);
  const NodeInfo* const node = BestNode(simulation, search);
  if (node == nullptr) return std::nullopt;
  return Admit{{{&pod, node, AllocateOn(simulation, search, *node)}}};
}

}  // namespace amvgpu
