#include "scheduler/decide/schedule.h"

#include <ranges>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/cache/volumes.h"
#include "scheduler/decide/backfill.h"
#include "scheduler/decide/moves.h"
#include "scheduler/decide/under_quota.h"
#include "scheduler/fit/explain.h"
#include "scheduler/fit/node_choice.h"
#include "scheduler/preemption/victims.h"

namespace amvgpu {
namespace {

Admit AdmitPlaced(Placer placer, std::vector<Victim> victims) {
  Admit admit{.victims = std::move(victims)};
  for (Placer::Member& member : std::move(placer).TakeMembers())
    admit.placements.push_back({member.pod, member.node, std::move(member.allocations)});
  return admit;
}

// For pods that no queue governs: onto free room, onto what movable pods can leave, or at the cost
// of lower priorities.
Decision ScheduleByPriority(const Simulation& simulation, const PodSets& sets) {
  const Cache& cache = simulation.cache();
  const PodInfo& first = *sets.front().front();
  const Workload& workload = *first.workload;
  // It was gated in case a queue governed it. The default scheduler will place it.
  if (!first.requirements->wants_devices() && !cache.settings().is_plan)
    return Admit{{{&first, &cache.nowhere()}}};

  const LowerPriority policy(workload);
  const bool may_preempt = workload.may_preempt && cache.lowest_priority() < workload.priority;
  Placer placer(simulation, sets);
  if (cache.has_movable_pods() && !placer.PlaceAll(nullptr)) {
    if (auto moves = PlaceByMoving(simulation, workload, placer))
      return AdmitPlaced(std::move(placer), *std::move(moves));
  }
  if (!placer.PlaceAll(may_preempt ? &policy : nullptr) ||
      (placer.size() > 1 && !placer.SpareNeedlessVictims([] { return true; }))) {
    placer.ForgetVictims();
    if (!placer.PlaceAll(nullptr))
      return Wait{&workload, std::make_shared<Explanation>(placer.ExplainFailure()),
                  /*lacks_room=*/true};
  }
  std::vector<Victim> victims;
  BudgetTally budgets = simulation.budgets();
  for (const Workload* victim : placer.victims())
    victims.push_back(
        {victim,
         {"Priority", fmt::format("Pre-empted by {}, whose priority {} is above this pod's {}",
                                  NameShownTo(*victim, workload, cache.settings()),
                                  workload.priority, victim->priority)},
         budgets.Disrupt(*victim)});
  return AdmitPlaced(std::move(placer), std::move(victims));
}

Decision ScheduleIn(const Simulation& simulation, const PodSets& sets) {
  return sets.front().front()->workload->queue == nullptr ? ScheduleByPriority(simulation, sets)
                                                          : ScheduleUnderQuota(simulation, sets);
}

// Waiting cannot help a gang that is too large even for an empty cluster.
void ExplainOversizedGang(const Cache& cache, const std::vector<const PodInfo*>& pods, Wait& wait) {
  const Simulation empty = Simulation::OfEmptyCluster(cache);
  Decision whole = ScheduleIn(empty, IntoSets(cache, pods));
  const Wait* const refusal = std::get_if<Wait>(&whole);
  if (refusal == nullptr) return;
  const auto fits = [&](size_t size) {
    return std::holds_alternative<Admit>(ScheduleIn(
        empty, IntoSets(cache, {pods.begin(), pods.begin() + static_cast<std::ptrdiff_t>(size)})));
  };
  const auto sizes = std::views::iota(size_t{1}, pods.size());
  const auto largest =
      std::ranges::distance(sizes.begin(), std::ranges::partition_point(sizes, fits));
  if (largest == 0) return;  // the usual explanation says why not even one fits
  const Condition& cause = refusal->why->condition;
  const std::string fix = fmt::format(
      R"(Its {} pods start together, so it can never start: even in an empty cluster only {} would {}. Make it that small, or annotate it {}: "false".)",
      pods.size(), largest, cause.reason == reasons::kExceedsMaxQuota ? "be allowed" : "fit",
      names::kGang);
  wait.why = std::make_shared<Explanation>(cause.reason == reasons::kExceedsMaxQuota
                                               ? Condition{cause.reason, cause.message + " " + fix}
                                               : Condition{reasons::kNoCardFits, fix});
}

void ExplainBackfill(const Settings& settings, const Admit& otherwise,
                     const std::vector<const BackfillReservation*>& heeded, Wait& wait) {
  const auto is_in_the_way = [&](const BackfillReservation* it) {
    return FindBy(it->pieces, &BackfillReservation::Piece::node,
                  otherwise.placements.front().node) != nullptr;
  };
  const auto found = std::ranges::find_if(heeded, is_in_the_way);
  const Workload& ahead = *(found == heeded.end() ? heeded.front() : *found)->workload;
  const Queue* const queue = wait.workload->queue;
  const bool is_own = ahead.pods.front()->name.ns == wait.workload->pods.front()->name.ns;
  wait.why = std::make_shared<Explanation>(Explanation{
      .condition = {reasons::kRoomIsReserved,
                    fmt::format("It would fit, but the room is kept for {}, which has waited for "
                                "more than {} seconds and has the better right.",
                                NameShownTo(*wait.workload, ahead, settings),
                                settings.reserve_after_seconds)},
      .is_ensured = queue != nullptr && !is_own && wait.why->is_ensured});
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
    // Once the gate is lifted, kube-scheduler judges volumes.
    if (auto late = pod->scheduling->gated && pod->requirements->wants_devices()
                        ? WhyVolumeIsLate(cache, *pod)
                        : std::nullopt)
      return wait(*std::move(late));
  }
  const QueueAssignment& assignment = workload.assignment();
  if (!assignment.obstacle.reason.empty()) return wait(assignment.obstacle);
  if (!workload.needs_admission()) return std::nullopt;
  const Owner* const owner = Find(cache.catalog().owners, assignment.gang);
  if (CountPods(workload, [](const PodInfo& it) { return it.eviction != nullptr; }) > 0 ||
      (owner != nullptr && owner->suspended))
    return wait({reasons::kSuspended,
                 fmt::format("The other pods of {} are being stopped.", NameOf(workload))});
  if (workload.started) return std::nullopt;
  const std::int64_t waiting = CountPods(workload, AwaitsDecision);
  if (const std::int64_t needed = PodsNeeded(cache, workload); waiting < needed)
    return wait(
        {reasons::kWaitingForGroup,
         fmt::format(
             "The {} pods of {} start together, and only {} are waiting.{}", needed,
             NameOf(workload), waiting,
             cache.NamespaceOf(assignment.gang.ns).quotas.empty()
                 ? ""
                 : " The namespace's ResourceQuota may keep the others from being created.")});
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
  const PodSets sets = IntoSets(cache, pods);
  const PodInfo* const replaced = FindReplaced(*pods.front());
  Simulation plain(cache);
  if (replaced != nullptr) plain.Without(*replaced);
  plain.WithoutMoveTo(*pods.front());
  Simulation simulation = plain;
  // The room of a moved pod's replacement was reserved before any that would be in its way.
  const std::vector<const BackfillReservation*> heeded =
      cache.MoveReplacedBy(*pods.front()) != nullptr ? std::vector<const BackfillReservation*>()
                                                     : HeedBackfill(simulation, sets);

  Decision decision = ScheduleIn(simulation, sets);
  if (auto* const admit = std::get_if<Admit>(&decision)) admit->replaced = replaced;
  auto* const wait = std::get_if<Wait>(&decision);
  if (wait == nullptr) return decision;
  wait->replaced = replaced;
  if (!heeded.empty()) {
    const Decision otherwise = ScheduleIn(plain, sets);
    if (const auto* const admit = std::get_if<Admit>(&otherwise))
      ExplainBackfill(cache.settings(), *admit, heeded, *wait);
    if (const auto* const anyway = std::get_if<Wait>(&otherwise)) wait->why = anyway->why;
  }
  if (pods.size() > 1) ExplainOversizedGang(cache, pods, *wait);
  ReserveBackfill(simulation, sets, *wait);
  return decision;
}

std::optional<Admit> MoveToFreeRoom(const Cache& cache, const PodInfo& pod) {
  Simulation simulation(cache);
  simulation.Without(pod);
  HeedBackfill(simulation, {{&pod}});
  const Search search = SearchFor(simulation, pod, *pod.requirements);
  const NodeInfo* const node = BestNode(simulation, search);
  if (node == nullptr) return std::nullopt;
  return Admit{{{&pod, node, AllocateOn(simulation, search, *node)}}};
}

}  // namespace amvgpu
