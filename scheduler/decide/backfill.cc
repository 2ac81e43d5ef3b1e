#include "scheduler/decide/backfill.h"

#include <algorithm>

#include "api/reasons.h"
#include "scheduler/decide/under_quota.h"
#include "scheduler/queue/pending_queue.h"

namespace amvgpu {
namespace {

const Workload& WorkloadOf(const PodSets& sets) { return *sets.front().front()->workload; }

QuotaPosition PositionIfGoverned(const Cache& cache, const PodSets& sets) {
  return WorkloadOf(sets).queue == nullptr ? QuotaPosition() : PositionOf(cache, sets);
}

bool HasQuotaFor(const Queue& queue, std::string_view resource) {
  const Account* const account = FindBy(queue.accounts, &Account::resource, resource);
  return account != nullptr && !account->quota.is_unset;
}

std::shared_ptr<const PodRequirements> EnsuredPartOf(const PodInfo& pod) {
  const Queue* const queue = pod.workload->queue;
  if (queue == nullptr) return pod.requirements;
  auto part = std::make_shared<PodRequirements>(*pod.requirements);
  for (size_t i = 0; i < ResourceList::kNames.size(); ++i) {
    if (!HasQuotaFor(*queue, ResourceList::kNames[i])) part->resources.amounts[i] = 0;
  }
  return part;
}

// Whether a quota covers any of what the pods request.
bool AskForQuota(const PodSets& sets) {
  const Queue* const queue = WorkloadOf(sets).queue;
  return queue != nullptr && std::ranges::any_of(sets, [&](const PodSetToAdmit& pods) {
           const PodRequirements& wanted = *pods.front()->requirements;
           return wanted.wants_devices() ||
                  std::ranges::any_of(wanted.requests, [&](const auto& it) {
                    return HasQuotaFor(*queue, it.first);
                  });
         });
}

bool HasBetterRight(const Cache& cache, const BackfillReservation& reservation,
                    const Workload& other, const QuotaPosition& theirs) {
  const Workload& own = *reservation.workload;
  const QuotaPosition& ours = reservation.position;
  if (&own == &other || other.is_incomplete) return false;
  // Its own queue's smaller pods may be all that makes it a borrower.
  if (own.queue == other.queue)
    return GoesBefore(own, other) && (!reservation.exceeds_quota || theirs.borrows());
  // A borrower's own long-running pod would otherwise keep cards from all others without end.
  const auto is_there = [&](const std::string& uid) { return cache.FindPod(uid) != nullptr; };
  if (ours.borrows() && std::ranges::any_of(reservation.own_holders, is_there)) return false;
  if (ours.borrows() != theirs.borrows()) return theirs.borrows();
  // One Project's priorities count for nothing against another's ensured quota.
  if (!ours.borrows() && own.queue != nullptr && other.queue != nullptr)
    return own.created < other.created;
  return ours.shares != theirs.shares ? ours.shares < theirs.shares : GoesBefore(own, other);
}

// Whose end is worth waiting for. A borrower cannot count on room that is ensured to others,
// because their next pods would pass it.
class Outlasted final : public VictimPolicy {
 public:
  Outlasted(const Workload& waiting, bool borrows) : queue_(waiting.queue), borrows_(borrows) {}

  bool Allows(const Simulation& simulation, const Workload& holder, const NodeInfo& /*node*/,
              const Search& /*search*/) const override {
    const auto is_borrowed = [&](const Account& it) {
      return !it.quota.is_unset && simulation.quota().Borrows(it);
    };
    return !borrows_ || holder.queue == queue_ || holder.queue == nullptr ||
           std::ranges::any_of(holder.queue->accounts, is_borrowed);
  }

  bool Evicts() const override { return false; }

 private:
  const Queue* queue_;
  bool borrows_;
};

// With no policy it keeps only quota.
std::optional<BackfillReservation> PlanReservation(const Simulation& simulation,
                                                   const PodSets& sets,
                                                   const VictimPolicy* policy) {
  const Cache& cache = simulation.cache();
  const Workload& workload = WorkloadOf(sets);
  const bool is_governed = workload.queue != nullptr;
  for (FlavorChoice& choice :
       is_governed ? FirstChoices(simulation, sets) : std::vector<FlavorChoice>(1)) {
    if (!choice.refusal.reason.empty() || !choice.fits()) continue;
    Placer placer(simulation, sets,
                  is_governed ? Confine(cache, sets, choice) : std::vector<PodRequirements>());
    if (!placer.PlaceAll(policy) || !placer.SpareNeedlessVictims([] { return true; })) continue;
    BackfillReservation reservation{
        .workload = &workload, .needs = std::move(choice.needs), .made_at = cache.now()};
    for (const Workload* holder : placer.victims()) {
      for (const PodInfo* pod : holder->pods) {
        reservation.holders.push_back(pod->uid);
        if (pod->name.ns == workload.pods.front()->name.ns)
          reservation.own_holders.push_back(pod->uid);
      }
    }
    std::vector<std::shared_ptr<const PodRequirements>> ensured;
    ensured.reserve(sets.size());
    for (const PodSetToAdmit& pods : sets) ensured.push_back(EnsuredPartOf(*pods.front()));
    for (const auto& [pod, set, node, allocations] : std::move(placer).TakeMembers()) {
      Footprint footprint =
          FootprintOf(*pod->requirements, allocations, node->offer.devices, /*init_done=*/false);
      reservation.use[pod->requirements->quota_scope] += footprint.use;
      if (policy != nullptr)
        reservation.pieces.push_back({node, pod->requirements, std::move(footprint), ensured[set]});
    }
    return reservation;
  }
  return std::nullopt;
}

std::int64_t CountHolders(const Cache& cache, const BackfillReservation& reservation) {
  return std::ranges::count_if(
      reservation.holders, [&](const std::string& uid) { return cache.FindPod(uid) != nullptr; });
}

// A place that changed with every tie would never be freed, so an old one stays unless another is
// nearer to being free.
std::optional<BackfillReservation> ChooseReservation(const Simulation& simulation,
                                                     const PodSets& sets,
                                                     const BackfillReservation* old, bool borrows) {
  constexpr Time kBetweenSearches = 30'000;
  const Cache& cache = simulation.cache();
  const std::int64_t holders_left = old == nullptr ? 0 : CountHolders(cache, *old);
  if (holders_left > 0 && cache.now() < old->made_at + kBetweenSearches) return *old;
  const Outlasted policy(WorkloadOf(sets), borrows);
  std::optional<BackfillReservation> fresh = PlanReservation(simulation, sets, &policy);
  if (fresh && holders_left > 0 && CountHolders(cache, *fresh) >= holders_left) {
    fresh = *old;
    fresh->made_at = cache.now();
  }
  if (fresh || !WorkloadOf(sets).assignment().is_preemptible) return fresh;
  // A limit or a ResourceQuota may be in the way. Devices that it could not use are not kept idle.
  return PlanReservation(Simulation::OfEmptyCluster(cache), sets, nullptr);
}

}  // namespace

std::vector<const BackfillReservation*> HeedBackfill(Simulation& simulation, const PodSets& sets) {
  const Cache& cache = simulation.cache();
  std::vector<const BackfillReservation*> heeded;
  if (cache.backfill().empty()) return heeded;
  const QuotaPosition position = PositionIfGoverned(cache, sets);
  const bool is_ensured = !position.borrows() && AskForQuota(sets);
  for (const auto& [queue, reservation] : cache.backfill()) {
    if (!HasBetterRight(cache, reservation, WorkloadOf(sets), position)) continue;
    simulation.Add(reservation, /*only_ensured=*/is_ensured && queue != WorkloadOf(sets).queue);
    heeded.push_back(&reservation);
  }
  return heeded;
}

void ReserveBackfill(const Simulation& simulation, const PodSets& sets, Wait& wait) {
  const Cache& cache = simulation.cache();
  const Workload& workload = WorkloadOf(sets);
  const std::string& reason = wait.why->condition.reason;
  // ClusterQueues have Kueue's strategies instead.
  if ((workload.queue != nullptr && workload.queue->source == Queue::Source::kKueue) ||
      reason == reasons::kNoCardFits || reason == reasons::kExceedsMaxQuota ||
      !sets.front().front()->requirements->wants_devices())
    return;
  const BackfillReservation* old = Find(cache.backfill(), workload.queue);
  if (old != nullptr && old->workload != &workload) {
    if (HasBetterRight(cache, *old, workload, PositionIfGoverned(cache, sets))) return;
    old = nullptr;
  }
  Time complete_since = 0;
  for (const PodSetToAdmit& pods : sets)
    complete_since = std::max(complete_since, NewestCreationIn(pods));
  const Time due = complete_since + Time{cache.settings().reserve_after_seconds} * 1000;
  if (cache.now() < due) {
    wait.retry_at = due;
    return;
  }
  QuotaPosition position = PositionIfGoverned(cache, sets);
  wait.backfill = ChooseReservation(simulation, sets, old, position.borrows());
  if (!wait.backfill) return;
  wait.backfill->exceeds_quota = WouldBorrow(QuotaUsage(), wait.backfill->needs);
  wait.backfill->position = std::move(position);
}

}  // namespace amvgpu
