#include "scheduler/decide/under_quota.h"

#include <algorithm>

#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/decide/attempt.h"

namespace amvgpu {
namespace {

using PodSets = std::vector<PodSetToAdmit>;
using FlavorChoices = std::vector<FlavorChoice>;

// Bounds the search over combinations of flavors.
constexpr size_t kMaxChoices = 32;

const Queue& QueueOf(const PodSets& sets) { return *sets.front().front()->workload->queue; }

// The largest pods first: they are the hardest to place.
PodSets IntoSets(const Cache& cache, const std::vector<const PodInfo*>& pods) {
  PodSets sets;
  for (const PodInfo* const pod : pods) {
    PodSetToAdmit* const set = FindIf(sets, [&](const PodSetToAdmit& it) {
      return it.front()->requirements == pod->requirements;
    });
    (set == nullptr ? sets.emplace_back() : *set).push_back(pod);
  }
  if (sets.size() == 1 || cache.capacity().kinds.empty()) return sets;
  const Device& largest = cache.capacity().kinds.front().device;
  const auto size = [&](const PodSetToAdmit& set) {
    std::int64_t percent = 0;
    for (const auto& [role, request] : set.front()->requirements->gpus.containers)
      percent += request.devices *
                 std::max(request.CoreShare().count, 100 * request.MemoryOn(largest).count /
                                                         std::max(largest.memory, MiB{1}).count);
    return percent;
  };
  std::stable_sort(sets.begin(), sets.end(), [&](const PodSetToAdmit& a, const PodSetToAdmit& b) {
    return size(a) > size(b);
  });
  return sets;
}

// The first choice for each set of device kinds: those that fit first, and of them those within the
// nominal quota.
FlavorChoices FirstChoices(const Simulation& simulation, const PodSets& sets) {
  const Cache& cache = simulation.cache();
  FlavorChoices choices;
  for (std::vector<Device>& kinds : KindsToTry(cache, QueueOf(sets), sets))
    choices.push_back(AssignFlavors(simulation, sets, std::move(kinds), {}));
  const auto rank = [&](const FlavorChoice& it) {
    return std::tuple(!it.refusal.reason.empty(), SpansModels(cache, QueueOf(sets), it.kinds),
                      !it.fits(), it.borrows);
  };
  if (choices.size() > 1)
    std::stable_sort(
        choices.begin(), choices.end(),
        [&](const FlavorChoice& a, const FlavorChoice& b) { return rank(a) < rank(b); });
  return choices;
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

}  // namespace

bool WouldBorrow(const Cache& cache, const std::vector<const PodInfo*>& pods) {
  const FlavorChoices choices = FirstChoices(Simulation(cache), IntoSets(cache, pods));
  return choices.front().borrows || !choices.front().refusal.reason.empty();
}

Decision ScheduleUnderQuota(const Simulation& simulation, const std::vector<const PodInfo*>& pods) {
  const PodSets sets = IntoSets(simulation.cache(), pods);
  const auto wait = [&](Explanation why, std::vector<Charge> withheld = {}) {
    return Wait{pods.front()->workload, std::make_shared<Explanation>(std::move(why)),
                /*lacks_room=*/true, std::move(withheld)};
  };
  FlavorChoices choices = FirstChoices(simulation, sets);
  if (const Condition& refusal = choices.front().refusal; !refusal.reason.empty())
    return wait({refusal});
  std::erase_if(choices, [](const FlavorChoice& it) { return !it.refusal.reason.empty(); });
  for (size_t i = 0; i < choices.size(); ++i) {
    if (Attempt attempt(simulation, sets, choices[i]); attempt.TryQuotaAlone())
      return std::move(attempt).ToDecision();
    AddAlternatives(simulation, sets, i, choices);
  }
  if (std::optional<Admit> admit = AdmitByPreemption(simulation, sets, choices))
    return *std::move(admit);
  return wait(ExplainFailures(simulation, sets, choices),
              QuotaToWithhold(QueueOf(sets), choices.front()));
}

}  // namespace amvgpu
