#include "scheduler/decide/attempt.h"

#include <fmt/format.h>

#include "api/reasons.h"
#include "scheduler/decide/moves.h"

namespace amvgpu {

bool Attempt::TryQuotaAlone() {
  if (choice_.fits()) return placer_.PlaceAll(nullptr);
  for (const Reclaim& way : Reclaim::ForQuota(base_, workload_, choice_.needs)) {
    Simulation& simulation = placer_.without_victims();
    if (way.RemoveUntilQuotaFits(simulation)) {
      simulation.KeepOnlyNeededVictims([&](const Workload&) { return way.QuotaFits(simulation); });
      way_ = way;
      if (placer_.PlaceAll(nullptr)) return true;
      if (!way.takes_only_idle()) return false;
    }
    placer_.ForgetVictims();
  }
  return false;
}

bool Attempt::TryMoves() {
  if (choice_.fits() && !choice_.borrows) moves_ = PlaceByMoving(base_, workload_, placer_);
  return moves_.has_value();
}

bool Attempt::TryDevices() {
  for (const Reclaim& way : Reclaim::ForDevices(base_, workload_, choice_.needs)) {
    Simulation& simulation = placer_.without_victims();
    if (placer_.PlaceAll(&way) && way.RemoveUntilQuotaFits(simulation) &&
        placer_.SpareNeedlessVictims([&] { return way.QuotaFits(simulation); })) {
      way_ = way;
      return true;
    }
    placer_.ForgetVictims();
  }
  return false;
}

Admit Attempt::ToDecision() && {
  Admit admit{.victims = std::move(moves_).value_or(std::vector<Victim>())};
  BudgetTally budgets = base_.budgets();
  for (const Workload* victim : placer_.victims()) {
    if (way_)
      admit.victims.push_back(
          {victim, way_->WhyEvicted(*victim, placer_.without_victims()), budgets.Disrupt(*victim)});
  }
  admit.placements.reserve(placer_.size());
  for (Placer::Member& member : std::move(placer_).TakeMembers()) {
    PodPlacement& placement = admit.placements.emplace_back(
        PodPlacement{member.pod, member.node, std::move(member.allocations)});
    if (workload_.queue->source != Queue::Source::kKueue) continue;
    FlavorAssignment& assigned =
        placement.flavors.emplace(FlavorAssignment{workload_.queue->spec.name});
    for (const Queue::Option* option : choice_.options[member.set])
      assigned.flavors.push_back(option->flavor.name);
  }
  return admit;
}

Explanation Attempt::Explain() const {
  if (!choice_.fits() && placer_.victims().empty()) return {choice_.shortage};
  Explanation explanation = placer_.ExplainFailure();
  auto& [reason, message] = explanation.condition;
  const Queue& queue = *workload_.queue;
  if (reason != reasons::kWaitingForCard || queue.source == Queue::Source::kKueue)
    return explanation;
  const Charge* const excess = FindBorrowed(base_.quota(), choice_.needs);
  explanation.is_ensured = excess == nullptr && !choice_.needs.empty();
  if (excess == nullptr) return explanation;
  const Account& account = *excess->account;
  reason = reasons::kWaitingForQuota;
  const bool names_model = account.is_gpu() && !base_.cache().quotas().models.empty();
  message = fmt::format(
      "It would have to borrow, and too little room is idle: it needs {} of {}{}, and {} is "
      "ensured {} and uses {}. {}",
      FormatQuota(account, excess->amount), account.resource,
      names_model ? fmt::format(" on {} cards", account.flavor) : "", queue.Title(),
      FormatQuota(account, account.quota.nominal),
      FormatQuota(account, base_.quota().Staying(account)), message);
  return explanation;
}

}  // namespace amvgpu
