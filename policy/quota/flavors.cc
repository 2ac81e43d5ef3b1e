#include "policy/quota/flavors.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "policy/explain.h"
#include "policy/quota/cost.h"
#include "policy/quota/reclaim.h"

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
  Assigner(Cluster& cluster, const Workload& workload, FlavorChoice& assignment)
      : cluster_(cluster), workload_(workload), queue_(*workload.queue), assignment_(assignment) {}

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
  bool IsOpenTo(const Queue::Option& option, const PodInfo& tenant) const {
    if (queue_.source != Queue::Source::kKueue) {
      return !option.accounts.front()->is_gpu() ||
             option.flavor.name ==
                 (assignment_.kinds.empty()
                      ? kOtherModels
                      : ModelOf(assignment_.kinds.front().type, cluster_.queues.models));
    }
    // A pod set is never split, so a replacement joins its twins.
    const PodInfo* const* const twin = FindIf(workload_.pods, [&](const PodInfo* it) {
      return it->seat != nullptr && AreTwins(*it, tenant);
    });
    return Suits(option.flavor, tenant.requirements->rules) &&
           (twin == nullptr || (*twin)->seat->flavors.empty() ||
            Contains((*twin)->seat->flavors, option.flavor.name));
  }

  // What pre-emption for this resource alone would come to.
  std::pair<Grade, bool> Foresee(const Charge& need) const {
    const std::vector<Charge> needs = {need};
    for (const Reclaim& way : Reclaim::ForQuota(workload_, needs, cluster_.now)) {
      Trial trial(cluster_.book);
      if (!way.LiftUntilQuotaFits(trial)) continue;
      trial.Minimise([&] { return way.QuotaFits(); });
      const bool hits_own = FindIf(trial.lifted(), [&](const Workload* it) {
                              return it->queue == &queue_;
                            }) != nullptr;
      return {hits_own ? Grade::kPreempt : Grade::kReclaim, WouldBorrow(needs)};
    }
    return {Grade::kNoVictims, WouldBorrow(needs)};
  }

  Condition Refuse(const Charge& need) const {
    const Account& account = *need.account;
    const bool ever = need.amount <= account.Ceiling();
    return {ever ? reasons::kWaitingForQuota : reasons::kExceedsMaxQuota,
            fmt::format("It needs {} of {} in flavor {}, and {} {} {}.",
                        FormatQuota(account, need.amount), account.resource, account.flavor,
                        queue_.Title(), ever ? "has room for" : "can never have more than",
                        FormatQuota(account, ever ? account.Available() : account.Ceiling()))};
  }

  Graded GradeOption(const Queue::Option& option, const Cost& cost, std::int64_t count,
                     bool has_rivals) const {
    Graded graded{&option};
    for (Account* const account : option.accounts) {
      if (cost.In(*account) == 0) continue;
      const Charge* const earlier = FindBy(assignment_.needs, &Charge::account, account);
      const Charge& need = graded.needs.emplace_back(
          Charge{account, std::min(cost.In(*account), kBoundless / count) * count +
                              (earlier == nullptr ? 0 : earlier->amount)});
      auto [grade, borrows] = std::pair(Grade::kFit, account->Borrows(need.amount));
      if (need.amount > account->Available()) {
        const bool may_preempt =
            need.amount <= account->Ceiling() &&
            (need.amount <= account->quota.nominal || queue_.spec.borrowing_victims_up_to);
        grade = may_preempt ? Grade::kPreempt : Grade::kNoFit;
        if (may_preempt && has_rivals) std::tie(grade, borrows) = Foresee(need);
      }
      if (grade < graded.grade) graded.refusal = Refuse(need);
      graded.grade = std::min(graded.grade, grade);
      graded.borrows |= borrows;
    }
    return graded;
  }

  Cluster& cluster_;
  const Workload& workload_;
  const Queue& queue_;
  FlavorChoice& assignment_;
};

}  // namespace

std::vector<std::vector<Device>> KindsToTry(const Cluster& cluster, const Queue& queue,
                                            const std::vector<PodSetToAdmit>& sets) {
  const bool by_model = queue.source != Queue::Source::kKueue;
  std::vector<Device> usable;
  bool price_varies = by_model;
  for (const Capacity::Kind& kind : cluster.capacity.kinds) {
    bool wanted = false;
    for (const PodSetToAdmit& pods : sets) {
      const GpuRequests& gpus = pods.front()->requirements->gpus;
      for (const auto& [role, request] : gpus.containers) {
        wanted |= request.devices > 0 && request.MemoryOn(kind.card) <= kind.card.memory &&
                  TypeIsWanted(kind.card, gpus.preferences);
        price_varies |= request.devices > 0 && !request.memory &&
                        FindBy(queue.accounts, &Account::measure, Measure::kMemory) != nullptr;
      }
    }
    if (wanted) usable.push_back(kind.card);
  }
  if (usable.size() <= 1 || !price_varies) return {usable};
  // Each kind alone, and then a mixture at the price of its dearest.
  std::vector<std::vector<Device>> choices;
  std::map<std::string, std::vector<Device>> mixtures;
  for (const Device& card : usable) {
    choices.push_back({card});
    mixtures[by_model ? ModelOf(card.type, cluster.queues.models) : ""].push_back(card);
  }
  for (auto& [model, cards] : mixtures) {
    if (cards.size() > 1) choices.push_back(std::move(cards));
  }
  if (mixtures.size() > 1) choices.push_back(usable);
  return choices;
}

bool SpansModels(const Cluster& cluster, const Queue& queue, const std::vector<Device>& kinds) {
  const auto model = [&](const Device& card) { return ModelOf(card.type, cluster.queues.models); };
  return queue.source != Queue::Source::kKueue && FindIf(kinds, [&](const Device& it) {
                                                    return model(it) != model(kinds.front());
                                                  }) != nullptr;
}

FlavorChoice AssignFlavors(Cluster& cluster, const std::vector<PodSetToAdmit>& sets,
                           std::vector<Device> kinds, const Exclusions& excluded) {
  const Workload& workload = *sets.front().front()->workload;
  FlavorChoice assignment{.kinds = std::move(kinds),
                          .options = decltype(FlavorChoice::options)(sets.size()),
                          .excluded = excluded};
  const Assigner assigner(cluster, workload, assignment);
  for (size_t set = 0; set < sets.size(); ++set) {
    const PodRequirements& requirements = *sets[set].front()->requirements;
    if (Condition refusal = CheckCoverage(*workload.queue, requirements); !refusal.reason.empty())
      return {.refusal = std::move(refusal)};
    const Cost cost = Cost::Estimate(requirements, assignment.kinds);
    for (const Queue::Group& group : workload.queue->groups) {
      if (!cost.Touches(group)) continue;
      Graded graded = assigner.Choose(group, sets[set], cost, set, excluded);
      if (graded.grade == Grade::kNoFit) return {.refusal = std::move(graded.refusal)};
      assignment.options[set].push_back(graded.option);
      assignment.borrows |= graded.borrows;
      if (graded.grade != Grade::kFit && assignment.fits())
        assignment.shortage = std::move(graded.refusal);
      for (const Charge& need : graded.needs) {
        std::erase_if(assignment.needs,
                      [&](const Charge& earlier) { return earlier.account == need.account; });
        assignment.needs.push_back(need);
      }
    }
  }
  return assignment;
}

PodRequirements Confine(const Cluster& cluster, const PodInfo& tenant,
                        const std::vector<const Queue::Option*>& options,
                        const std::vector<Device>& kinds) {
  PodRequirements requirements = *tenant.requirements;
  const std::vector<std::string>& zones = tenant.workload->queue->zones;
  if (requirements.wants_devices() && !zones.empty())
    requirements.rules.selector.push_back({cluster.settings.zone_label, "In", zones});
  for (const Queue::Option* option : options) {
    for (const auto& [key, value] : option->flavor.node_labels)
      requirements.rules.selector.push_back({key, "In", {value}});
    requirements.rules.tolerations.insert(requirements.rules.tolerations.end(),
                                          option->flavor.tolerations.begin(),
                                          option->flavor.tolerations.end());
  }
  if (kinds.size() < cluster.capacity.kinds.size())
    requirements.gpus.preferences.only_kinds = kinds;
  return requirements;
}

std::vector<const Queue::Option*> OptionsOf(const PodInfo& admitted) {
  std::vector<const Queue::Option*> options;
  if (admitted.seat == nullptr || admitted.workload->queue == nullptr) return options;
  for (const Queue::Group& group : admitted.workload->queue->groups) {
    for (const Queue::Option& option : group) {
      if (Contains(admitted.seat->flavors, option.flavor.name)) options.push_back(&option);
    }
  }
  return options;
}

PodRequirements Confine(const Cluster& cluster, const PodInfo& tenant) {
  std::vector<Device> kinds;
  for (const Capacity::Kind& kind : cluster.capacity.kinds) {
    const auto is_alike = [&](const PodInfo::CardLoad& it) {
      return AreAlike(tenant.host->cards.devices[it.card], kind.card);
    };
    if (FindIf(tenant.loads, is_alike) != nullptr) kinds.push_back(kind.card);
  }
  return Confine(cluster, tenant, OptionsOf(tenant), kinds);
}

}  // namespace amvgpu
