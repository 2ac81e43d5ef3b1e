#include "scheduler/decide/under_quota.h"

#include <algorithm>
#include <iterator>

#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/decide/attempt.h"

namespace amvgpu {
namespace {

using FlavorChoices = std::vector<FlavorChoice>;

// Bounds the search over combinations of flavors.
constexpr size_t kMaxChoices = 32;

const Queue& QueueOf(const PodSets& sets) { return *sets.front().front()->workload->queue; }

// A request with no size means a whole card, so it takes a partition only if no card can be had.
bool IsSecondBest(const PodSets& sets, const FlavorChoice& choice) {
  const auto has_no_size = [](const GpuRequests::Part& it) {
    return it.request.devices > 0 && !it.request.has_size();
  };
  return std::ranges::any_of(choice.kinds, [](const Device& it) { return it.parts > 1; }) &&
         std::ranges::any_of(sets.front().front()->requirements->gpus.containers, has_no_size);
}

// Adds what follows when one of a failed choice's flavors is passed over.
void AddAlternatives(const Simulation& simulation, const PodSets& sets, size_t failed,
                     FlavorChoices& choices) {
  if (QueueOf(sets).source != Queue::Source::kKueue) return;
  const FlavorChoice origin = choices[failed];
  for (size_t set = 0; set < sets.size(); ++set) {
    for (const Queue::Option* option : origin.options[set]) {
      if (choices.size() >= kMaxChoices) return;
      Exclusions excluded = origin.excluded;
      excluded.insert({set, option});
      FlavorChoice next = AssignFlavors(simulation, sets, origin.kinds, excluded);
      const auto is_same = [&](const FlavorChoice& it) {
        return it.options == next.options && it.kinds == next.kinds;
      };
      if (next.refusal.reason.empty() && std::ranges::none_of(choices, is_same))
        choices.push_back(std::move(next));
    }
  }
}

// Under the choice whose victims cost least.
std::optional<Admit> AdmitByPreemption(const Simulation& simulation, const PodSets& sets,
                                       const FlavorChoices& choices) {
  std::optional<Admit> cheapest;
  PreemptionCost least;
  for (const FlavorChoice& choice : choices) {
    if (choices.size() > 1 && SpansModels(simulation.cache(), QueueOf(sets), choice.kinds))
      continue;
    Attempt attempt(simulation, sets, choice);
    if (!attempt.TryDevices() || (cheapest && !(attempt.cost() < least))) continue;
    least = attempt.cost();
    cheapest = std::move(attempt).ToDecision();
  }
  return cheapest;
}

// An explanation reads every device, so it is made only once all else has failed.
Explanation ExplainFailures(const Simulation& simulation, const PodSets& sets,
                            const FlavorChoices& choices) {
  Explanation explanation;
  for (const FlavorChoice& choice : choices) {
    if (Attempt attempt(simulation, sets, choice); !attempt.TryQuotaAlone())
      explanation = attempt.Explain();
    if (explanation.condition.reason != reasons::kNoCardFits) break;
  }
  return explanation;
}

// Borrowers must not take what the head of a StrictFIFO queue is waiting for.
std::vector<Charge> QuotaToWithhold(const Queue& queue, const FlavorChoice& choice) {
  const bool can_wait_it_out = !queue.spec.strict_fifo || queue.spec.reclaim == Preemption::kAny;
  return can_wait_it_out || choice.fits() || choice.borrows ? std::vector<Charge>() : choice.needs;
}

// Adds the alternatives that it tries to `choices`.
std::optional<Admit> AdmitUnder(const Simulation& simulation, const PodSets& sets,
                                FlavorChoices& choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (Attempt attempt(simulation, sets, choices[i]); attempt.TryQuotaAlone())
      return std::move(attempt).ToDecision();
    AddAlternatives(simulation, sets, i, choices);
  }
  for (const FlavorChoice& choice : choices) {
    if (!simulation.cache().has_movable_pods()) break;
    if (Attempt attempt(simulation, sets, choice); attempt.TryMoves())
      return std::move(attempt).ToDecision();
  }
  return AdmitByPreemption(simulation, sets, choices);
}

}  // namespace

FlavorChoices FirstChoices(const Simulation& simulation, const PodSets& sets) {
  const Cache& cache = simulation.cache();
  FlavorChoices choices;
  for (std::vector<Device>& kinds : KindsToTry(cache, QueueOf(sets), sets))
    choices.push_back(AssignFlavors(simulation, sets, std::move(kinds), {}));
  if (choices.size() > 1)
    std::ranges::stable_sort(choices, {}, [&](const FlavorChoice& it) {
      return std::tuple(!it.refusal.reason.empty(), IsSecondBest(sets, it),
                        SpansModels(cache, QueueOf(sets), it.kinds), !it.fits(), it.borrows);
    });
  return choices;
}

QuotaPosition PositionOf(const Cache& cache, const PodSets& sets) {
  const Queue& queue = QueueOf(sets);
  const FlavorChoices choices = FirstChoices(Simulation(cache), sets);
  const FlavorChoice& choice = choices.front();
  const int top = static_cast<int>(queue.path.size()) - 1;
  if (!choice.refusal.reason.empty()) return {top};
  QuotaPosition position{choice.borrows ? 1 : 0};
  int& height = position.borrowing_height;
  while (height > 0 && height < top && WouldBorrow(cache.quota_usage(), choice.needs, height))
    ++height;
  for (int above = top - 1; above >= 0 && choice.borrows && cache.settings().fair_sharing; --above)
    position.shares.push_back(
        FairShareOf(cache, cache.quota_usage(), queue, above, choice.needs).with_past);
  return position;
}

Decision ScheduleUnderQuota(const Simulation& simulation, const PodSets& sets) {
  const auto wait = [&](Explanation why, std::vector<Charge> withheld = {}) {
    return Wait{sets.front().front()->workload, std::make_shared<Explanation>(std::move(why)),
                /*lacks_room=*/true, std::move(withheld)};
  };
  FlavorChoices choices = FirstChoices(simulation, sets);
  if (const Condition& refusal = choices.front().refusal; !refusal.reason.empty())
    return wait({refusal});
  std::erase_if(choices, [](const FlavorChoice& it) { return !it.refusal.reason.empty(); });

  const auto first_second_best =
      std::ranges::find_if(choices, [&](const FlavorChoice& it) { return IsSecondBest(sets, it); });
  FlavorChoices second_best(std::make_move_iterator(first_second_best),
                            std::make_move_iterator(choices.end()));
  choices.erase(first_second_best, choices.end());
  for (FlavorChoices* group : {&choices, &second_best}) {
    if (std::optional<Admit> admit = AdmitUnder(simulation, sets, *group)) return *std::move(admit);
  }
  std::ranges::move(second_best, std::back_inserter(choices));
  return wait(ExplainFailures(simulation, sets, choices),
              QuotaToWithhold(QueueOf(sets), choices.front()));
}

}  // namespace amvgpu
