#include "scheduler/decide/flavors.h"

#include <algorithm>

#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/cost.h"
#include "scheduler/preemption/reclaim.h"

namespace amvgpu {
namespace {

enum class Grade { kNoFit, kNoVictims, kPreempt, kReclaim, kFit };

struct Graded {
  const Queue::Option* option = nullptr;
  Grade grade = Grade::kFit;
  bool borrows = false;
  std::vector<Charge> needs;  // with what earlier pod sets need of the same accounts
  Condition refusal;
};

// Only the keys that the flavor has count.
bool Suits(const Flavor& flavor, const NodeRules& rules) {
  const auto agrees = [&](const Selector& selector) {
    return FindIf(selector, [&](const Requirement& it) {
             const std::string* const value =
                 it.on_name ? nullptr : Find(flavor.node_labels, it.key);
             return value != nullptr && !it.Accepts(value);
           }) == nullptr;
  };
  const auto is_untolerated = [&](const Taint& taint) {
    return !Tolerates(rules.tolerations, taint) && !Tolerates(flavor.tolerations, taint);
  };
  return agrees(rules.selector) &&
         (rules.affinity.empty() || FindIf(rules.affinity, agrees) != nullptr) &&
         FindIf(flavor.taints, is_untolerated) == nullptr;
}

Condition CheckCoverage(const Queue& queue, const PodRequirements& requirements) {
  if (queue.source != Queue::Source::kKueue) return {};
  std::vector<std::string> uncovered;
  for (const auto& [resource, amount] : requirements.requests) {
    if (FindBy(queue.accounts, &Account::resource, resource) == nullptr)
      uncovered.push_back(resource);
  }
  if (requirements.wants_devices() &&
      FindIf(queue.accounts, std::mem_fn(&Account::is_gpu)) == nullptr)
    uncovered.emplace_back("amd.com/gpu");
  if (uncovered.empty()) return {};
  return {reasons::kNoMatchingFlavor,
          fmt::format("{} has no quota for {}; add it to coveredResources.", queue.Title(),
                      Join(uncovered, ", "))};
}

class Assigner {
 public:
  Assigner(const Simulation& simulation, const Workload& workload, FlavorChoice& choice)
      : simulation_(simulation), workload_(workload), queue_(*workload.queue), choice_(choice) {}

  // Returns the best, which has a refusal if it cannot fit.
  Graded Choose(const Queue::Group& group, const PodSetToAdmit& pods, const Cost& cost, size_t set,
                const Exclusions& excluded) const {
    const QueueSpec& spec = queue_.spec;
    const auto rank = [&](const Graded& it) {
      const bool may_run = it.grade > Grade::kNoVictims;
      return std::tuple(may_run, may_run && spec.prefers_preempting_to_borrowing && !it.borrows,
                        it.grade, !it.borrows);
    };
    std::optional<Graded> best;
    for (const Queue::Option& option : group) {
      if (excluded.contains({set, &option}) || !IsOpenTo(option, *pods.front())) continue;
      Graded graded =
          GradeOption(option, cost, std::ssize(pods),
                      /*has_rivals=*/group.size() > 1 && queue_.source == Queue::Source::kKueue);
      if (graded.grade >= Grade::kPreempt &&
          (graded.grade == Grade::kFit || !spec.next_flavor_before_preempting) &&
          (!graded.borrows || !spec.next_flavor_before_borrowing)) {
        return graded;
      }
      if (!best || rank(graded) > rank(*best)) best = std::move(graded);
    }
    if (best) return *best;
    return {
        .grade = Grade::kNoFit,
        .refusal = {
            reasons::kNoMatchingFlavor,
            fmt::format("No flavor of {} suits the pod's node selector, affinity and tolerations.",
                        queue_.Title())}};
  }

 private:
  bool IsOpenTo(const Queue::Option& option, const PodInfo& pod) const {
    if (queue_.source != Queue::Source::kKueue) {
      return !option.accounts.front()->is_gpu() ||
             option.flavor.name ==
                 (choice_.kinds.empty()
                      ? kOtherModels
                      : ModelOf(choice_.kinds.front().type, simulation_.cache().quotas().models));
    }
    // A pod set is never split, so a replacement joins its twins.
    const PodInfo* const* const twin = FindIf(workload_.pods, [&](const PodInfo* it) {
      return it->flavors != nullptr && AreInterchangeable(*it, pod);
    });
    return Suits(option.flavor, pod.requirements->rules) &&
           (twin == nullptr || (*twin)->flavors->flavors.empty() ||
            Contains((*twin)->flavors->flavors, option.flavor.name));
  }

  // What pre-emption for this resource alone would come to.
  std::pair<Grade, bool> Foresee(const Charge& need) const {
    const std::vector<Charge> needs = {need};
    for (const Reclaim& way : Reclaim::ForQuota(simulation_, workload_, needs)) {
      Simulation trial = simulation_.Fork();
      if (!way.RemoveUntilQuotaFits(trial)) continue;
      trial.KeepOnlyNeededVictims([&](const Workload&) { return way.QuotaFits(trial); });
      const bool hits_own = std::ranges::any_of(
          trial.victims(), [&](const Workload* it) { return it->queue == &queue_; });
      return {hits_own ? Grade::kPreempt : Grade::kReclaim, WouldBorrow(trial.quota(), needs)};
    }
    return {Grade::kNoVictims, WouldBorrow(simulation_.quota(), needs)};
  }

  Condition Refuse(const Charge& need) const {
    const Account& account = *need.account;
    const bool ever = need.amount <= account.Ceiling();
    const std::int64_t room = ever ? simulation_.quota().Available(account) : account.Ceiling();
    if (queue_.source != Queue::Source::kKueue)
      return {ever ? reasons::kWaitingForQuota : reasons::kExceedsMaxQuota,
              fmt::format("It needs {} of {}, and the limit of {}, or of a parent, {} {}.",
                          FormatQuota(account, need.amount), account.resource, queue_.Title(),
                          ever ? "leaves" : "is", FormatQuota(account, room))};
    return {ever ? reasons::kWaitingForQuota : reasons::kExceedsMaxQuota,
            fmt::format("It needs {} of {} in flavor {}, and {} {} {}.",
                        FormatQuota(account, need.amount), account.resource, account.flavor,
                        queue_.Title(), ever ? "has room for" : "can never have more than",
                        FormatQuota(account, room))};
  }

  // A workload that is not preemptible must never hold what another queue may take back.
  Condition RefuseToBorrow(const Charge& need, bool has_gpus) const {
    const Account& account = *need.account;
    const std::int64_t held = simulation_.quota().NotPreemptible(account);
    if (workload_.assignment().is_preemptible || (has_gpus && account.quota.is_unset) ||
        account.Ensures(held + need.amount))
      return {};
    return {account.Ensures(need.amount) ? reasons::kWaitingForQuota : reasons::kExceedsMaxQuota,
            fmt::format("It is not preemptible, so it runs only within the ensured quota. It needs "
                        "{} of {}; {} is ensured {}, and such workloads hold {} of that.",
                        FormatQuota(account, need.amount), account.resource, queue_.Title(),
                        FormatQuota(account, account.quota.nominal), FormatQuota(account, held))};
  }

  bool MayPreemptFor(const Charge& need) const {
    const Account* account = need.account;
    if (need.amount > account->Ceiling()) return false;
    if (queue_.spec.borrowing_victims_up_to ||
        (simulation_.cache().settings().fair_sharing && queue_.spec.reclaim != Preemption::kNever))
      return true;
    while (!account->Ensures(need.amount) && account->parent != account->root)
      account = account->parent;
    return account->Ensures(need.amount) || account->quota.is_unset;
  }

  Graded GradeOption(const Queue::Option& option, const Cost& cost, std::int64_t count,
                     bool has_rivals) const {
    Graded graded{&option};
    for (const Account* const account : option.accounts) {
      if (cost.In(*account) == 0) continue;
      const Charge* const earlier = FindBy(choice_.needs, &Charge::account, account);
      const Charge& need = graded.needs.emplace_back(
          Charge{account, std::min(cost.In(*account), kBoundless / count) * count +
                              (earlier == nullptr ? 0 : earlier->amount)});
      if (Condition refusal = RefuseToBorrow(need, cost.has_gpus()); !refusal.reason.empty())
        return {.option = &option, .grade = Grade::kNoFit, .refusal = std::move(refusal)};
      auto [grade, borrows] =
          std::pair(Grade::kFit, simulation_.quota().Borrows(*account, need.amount));
      if (need.amount > simulation_.quota().Available(*account)) {
        const bool may_preempt = MayPreemptFor(need);
        grade = may_preempt ? Grade::kPreempt : Grade::kNoFit;
        if (may_preempt && has_rivals) std::tie(grade, borrows) = Foresee(need);
      }
      if (grade < graded.grade) graded.refusal = Refuse(need);
      graded.grade = std::min(graded.grade, grade);
      graded.borrows |= borrows;
    }
    return graded;
  }

  const Simulation& simulation_;
  const Workload& workload_;
  const Queue& queue_;
  FlavorChoice& choice_;
};

}  // namespace

std::vector<std::vector<Device>> KindsToTry(const Cache& cache, const Queue& queue,
                                            const std::vector<PodSetToAdmit>& sets) {
  const bool by_model = queue.source != Queue::Source::kKueue;
  std::vector<Device> usable;
  bool price_varies = by_model;
  for (const Capacity::Kind& kind : cache.capacity().kinds) {
    bool wanted = false;
    for (const PodSetToAdmit& pods : sets) {
      const GpuRequests& gpus = pods.front()->requirements->gpus;
      for (const auto& [role, request] : gpus.containers) {
        wanted |= request.devices > 0 && request.IsWithin(kind.device) &&
                  TypeIsWanted(kind.device, gpus.preferences);
        price_varies |= request.devices > 0 && !request.memory &&
                        FindBy(queue.accounts, &Account::measure, Measure::kMemory) != nullptr;
        price_varies |=
            request.cus && FindBy(queue.accounts, &Account::measure, Measure::kCores) != nullptr;
      }
    }
    if (wanted) usable.push_back(kind.device);
  }
  if (usable.size() <= 1 || !price_varies) return {usable};
  // Each kind alone, and then a mixture at the price of its dearest.
  std::vector<std::vector<Device>> choices;
  std::map<std::string, std::vector<Device>> mixtures;
  for (const Device& device : usable) {
    choices.push_back({device});
    mixtures[by_model ? ModelOf(device.type, cache.quotas().models) : ""].push_back(device);
  }
  for (auto& [model, devices] : mixtures) {
    if (devices.size() > 1) choices.push_back(std::move(devices));
  }
  if (mixtures.size() > 1) choices.push_back(usable);
  return choices;
}

bool SpansModels(const Cache& cache, const Queue& queue, const std::vector<Device>& kinds) {
  const auto model = [&](const Device& device) {
    return ModelOf(device.type, cache.quotas().models);
  };
  return queue.source != Queue::Source::kKueue && FindIf(kinds, [&](const Device& it) {
                                                    return model(it) != model(kinds.front());
                                                  }) != nullptr;
}

FlavorChoice AssignFlavors(const Simulation& simulation, const std::vector<PodSetToAdmit>& sets,
                           std::vector<Device> kinds, const Exclusions& excluded) {
  const Workload& workload = *sets.front().front()->workload;
  FlavorChoice choice{.kinds = std::move(kinds),
                      .options = decltype(FlavorChoice::options)(sets.size()),
                      .excluded = excluded};
  const Assigner assigner(simulation, workload, choice);
  for (size_t set = 0; set < sets.size(); ++set) {
    const PodRequirements& requirements = *sets[set].front()->requirements;
    if (Condition refusal = CheckCoverage(*workload.queue, requirements); !refusal.reason.empty())
      return {.refusal = std::move(refusal)};
    const Cost cost = Cost::Estimate(requirements, choice.kinds);
    for (const Queue::Group& group : workload.queue->groups) {
      if (!cost.Touches(group)) continue;
      Graded graded = assigner.Choose(group, sets[set], cost, set, excluded);
      if (graded.grade == Grade::kNoFit) return {.refusal = std::move(graded.refusal)};
      choice.options[set].push_back(graded.option);
      choice.borrows |= graded.borrows;
      if (graded.grade != Grade::kFit && choice.fits()) choice.shortage = std::move(graded.refusal);
      for (const Charge& need : graded.needs) {
        std::erase_if(choice.needs,
                      [&](const Charge& earlier) { return earlier.account == need.account; });
        choice.needs.push_back(need);
      }
    }
  }
  if (workload.queue->source != Queue::Source::kKueue)
    choice.borrows = WouldBorrow(simulation.quota(), choice.needs);
  return choice;
}

PodRequirements Confine(const Cache& cache, const PodInfo& pod,
                        const std::vector<const Queue::Option*>& options,
                        const std::vector<Device>& kinds) {
  PodRequirements requirements = *pod.requirements;
  const std::vector<std::string>& zones = pod.workload->queue->zones;
  if (requirements.wants_devices() && !zones.empty())
    requirements.rules.selector.push_back({cache.settings().zone_label, "In", zones});
  for (const Queue::Option* option : options) {
    for (const auto& [key, value] : option->flavor.node_labels)
      requirements.rules.selector.push_back({key, "In", {value}});
    requirements.rules.tolerations.insert(requirements.rules.tolerations.end(),
                                          option->flavor.tolerations.begin(),
                                          option->flavor.tolerations.end());
  }
  if (kinds.size() < cache.capacity().kinds.size())
    requirements.gpus.preferences.only_kinds = kinds;
  return requirements;
}

PodRequirements ConfineToQueue(const Cache& cache, const PodInfo& pod) {
  return pod.workload->queue == nullptr ? *pod.requirements : Confine(cache, pod, {}, {});
}

std::vector<PodRequirements> Confine(const Cache& cache, const PodSets& sets,
                                     const FlavorChoice& choice) {
  std::vector<PodRequirements> requirements;
  requirements.reserve(sets.size());
  for (size_t set = 0; set < sets.size(); ++set)
    requirements.push_back(Confine(cache, *sets[set].front(), choice.options[set], choice.kinds));
  return requirements;
}

std::vector<const Queue::Option*> OptionsOf(const PodInfo& admitted) {
  std::vector<const Queue::Option*> options;
  if (admitted.flavors == nullptr || admitted.workload->queue == nullptr) return options;
  for (const Queue::Group& group : admitted.workload->queue->groups) {
    for (const Queue::Option& option : group) {
      if (Contains(admitted.flavors->flavors, option.flavor.name)) options.push_back(&option);
    }
  }
  return options;
}

PodRequirements Confine(const Cache& cache, const PodInfo& pod) {
  std::vector<Device> kinds;
  for (const Capacity::Kind& kind : cache.capacity().kinds) {
    const auto is_alike = [&](const Footprint::OnDevice& it) {
      return AreAlike(pod.node->offer.devices[it.device], kind.device);
    };
    if (FindIf(pod.footprint.devices, is_alike) != nullptr) kinds.push_back(kind.device);
  }
  return Confine(cache, pod, OptionsOf(pod), kinds);
}

}  // namespace amvgpu
