#include "scheduler/preemption/reclaim.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/collections.h"

namespace amvgpu {
namespace {

using Accounts = std::vector<const Account*>;

// Accounts are for the same flavor and resource if they have the same root.
bool IsAmong(const Accounts& accounts, const Account& account) {
  return std::ranges::any_of(accounts, [&](const Account* it) { return it->root == account.root; });
}

bool UsesAny(const Workload& workload, const Accounts& missing) {
  for (const PodInfo* pod : workload.pods) {
    for (const Charge& charge : pod->charges) {
      if (IsAmong(missing, *charge.account)) return true;
    }
  }
  return false;
}

bool HasGpus(const Workload& workload) {
  return std::ranges::any_of(workload.pods,
                             [](const PodInfo* it) { return it->requirements->wants_devices(); });
}

// False for a workload without GPUs whose queue sets no quota for anything that it requests.
bool CountsAgainstAQuota(const Workload& workload) {
  return HasGpus(workload) || std::ranges::any_of(workload.pods, [](const PodInfo* pod) {
           return std::ranges::any_of(pod->charges,
                                      [](const Charge& it) { return !it.account->quota.is_unset; });
         });
}

// Whether the victim's queue, and each of its cohorts up to `height`, borrows something missing. A
// GPU workload is no borrower for using a resource that its Project leaves unset, unless GPUs are
// borrowed or the resource is among `overdrawn`.
bool IsBorrower(const QuotaUsage& usage, const Workload& victim, const Accounts& missing,
                const Accounts& overdrawn, int height) {
  const bool has_gpus = HasGpus(victim);
  return std::all_of(victim.queue->path.begin(), victim.queue->path.begin() + height + 1,
                     [&](const QuotaNode* node) {
                       const auto borrows_gpus = [&](const Account& it) {
                         return it.is_gpu() && usage.Borrows(it);
                       };
                       return std::ranges::any_of(node->accounts, [&](const Account& account) {
                         return IsAmong(missing, account) && usage.Borrows(account) &&
                                (!account.quota.is_unset || !has_gpus ||
                                 IsAmong(overdrawn, account) ||
                                 std::ranges::any_of(node->accounts, borrows_gpus));
                       });
                     });
}

// Such workloads are admitted only within the quota. They exceed it if that has been lowered since.
bool IsProtected(const QuotaUsage& usage, const Workload& victim) {
  return !victim.assignment().is_preemptible && CountsAgainstAQuota(victim) &&
         std::ranges::all_of(victim.queue->accounts, [&](const Account& it) {
           return it.quota.is_unset || it.Ensures(usage.NotPreemptible(it));
         });
}

// Whether the Projects that leave this resource unset use more of it than is ensured to nobody.
bool IsOverdrawn(const Simulation& simulation, const Cohort& root, const Account& resource,
                 bool only_not_preemptible) {
  const QuotaUsage& usage = simulation.quota();
  const std::int64_t* const all = Find(simulation.cache().capacity().resources, resource.resource);
  if (all == nullptr) return false;
  std::int64_t left = *all;
  for (const Queue* queue : root.queues) {
    const Account& account = *FindBy(queue->accounts, &Account::root, resource.root);
    left -= !account.quota.is_unset ? account.quota.nominal
            : only_not_preemptible  ? usage.NotPreemptible(account)
                                    : usage.Staying(account);
    if (left < 0) return true;
  }
  return false;
}

bool PolicyAllows(Preemption policy, const Workload& workload, const Workload& victim) {
  if (policy == Preemption::kNever || policy == Preemption::kAny) return policy == Preemption::kAny;
  return victim.priority < workload.priority ||
         (policy == Preemption::kLowerOrNewerEqualPriority &&
          victim.priority == workload.priority && victim.created > workload.created);
}

bool MayPreemptAtAll(const Workload& workload) {
  const QueueSpec& spec = workload.queue->spec;
  return workload.may_preempt &&
         (spec.reclaim != Preemption::kNever || spec.within_queue != Preemption::kNever);
}

// Whether the victim would be within its quota once it had pre-empted its own queue's lower
// priorities. It would then take its room back at once.
bool CouldReclaim(const Simulation& simulation, const Workload& victim) {
  const Queue& queue = *victim.queue;
  const bool is_lowest =
      !victim.assignment().priority && victim.priority <= simulation.cache().lowest_priority();
  if (is_lowest || !victim.may_preempt || queue.spec.reclaim == Preemption::kNever) return false;
  const bool has_gpus = HasGpus(victim);
  std::map<const Account*, std::int64_t> staying;
  for (const PodInfo* pod : victim.pods) {
    for (const Charge& charge : pod->charges) {
      if (!has_gpus || !charge.account->quota.is_unset) staying[charge.account] = 0;
    }
  }
  for (const Workload* other : simulation.cache().AdmittedIn(queue)) {
    if (simulation.IsRemoved(*other) || (PolicyAllows(queue.spec.within_queue, victim, *other) &&
                                         !IsProtected(simulation.quota(), *other)))
      continue;
    for (const PodInfo* pod : other->pods) {
      for (const Charge& charge : pod->charges) {
        std::int64_t* const sum = pod->leaves_by == 0 ? Find(staying, charge.account) : nullptr;
        if (sum == nullptr) continue;
        *sum += charge.amount;
        if (!charge.account->Ensures(*sum)) return false;
      }
    }
  }
  return true;
}

Accounts MissingOf(const QuotaUsage& usage, const std::vector<Charge>& needs) {
  Accounts missing;
  for (const Charge& need : needs) {
    if (need.amount > usage.Available(*need.account)) missing.push_back(need.account);
  }
  return missing;
}

bool IsUnderNominal(const QuotaUsage& usage, const Accounts& accounts) {
  return std::ranges::none_of(
      accounts, [&](const Account* it) { return usage.Staying(*it) >= it->quota.nominal; });
}

}  // namespace

Reclaim::Reclaim(const Simulation& simulation, const Workload& workload,
                 const std::vector<Charge>& needs, Accounts missing, Kind kind, int height)
    : workload_(&workload),
      needs_(&needs),
      missing_(std::move(missing)),
      kind_(kind),
      height_(height),
      is_within_quota_(!WouldBorrow(simulation.quota(), needs)) {
  const Queue& queue = *workload.queue;
  for (int above = 0; kind >= Kind::kFairAfter && queue.path[above] != queue.root; ++above)
    shares_.push_back(FairShareOf(simulation.cache(), simulation.quota(), queue, above, needs));
}

void Reclaim::AddWiderWays(const Simulation& simulation, const Workload& workload,
                           const std::vector<Charge>& needs, const Accounts& missing,
                           std::vector<Reclaim>& ways) {
  const Queue& queue = *workload.queue;
  for (int height = 1; queue.path[height] != queue.root; ++height) {
    if (WouldBorrow(simulation.quota(), needs, height)) continue;
    ways.push_back({simulation, workload, needs, missing, Kind::kWithinQuota, height});
    break;
  }
  if (!simulation.cache().settings().fair_sharing) return;
  for (const Kind kind : {Kind::kFairAfter, Kind::kFairBefore})
    ways.push_back({simulation, workload, needs, missing, kind});
}

std::vector<Reclaim> Reclaim::ForIdle(const Simulation& simulation, const Workload& workload,
                                      const std::vector<Charge>& needs, const Accounts& missing) {
  if (!simulation.cache().has_timed_out_workloads()) return {};
  return {Reclaim(simulation, workload, needs, missing, Kind::kIdle)};
}

std::vector<Reclaim> Reclaim::ForQuota(const Simulation& simulation, const Workload& workload,
                                       const std::vector<Charge>& needs) {
  if (!MayPreemptAtAll(workload)) return {};
  const Accounts missing = MissingOf(simulation.quota(), needs);
  const Reclaim strict(simulation, workload, needs, missing, Kind::kWithinQuota);
  const Reclaim borrowing(simulation, workload, needs, missing, Kind::kBorrowing);
  const bool is_fair = simulation.cache().settings().fair_sharing;
  std::vector<Reclaim> ways = ForIdle(simulation, workload, needs, missing);
  if (workload.queue->spec.borrowing_victims_up_to && !is_fair) {
    ways.insert(ways.end(), {borrowing, strict});
    AddWiderWays(simulation, workload, needs, missing, ways);
    return ways;
  }
  const auto is_of_other_queue = [&](const Workload* it) { return it->queue != workload.queue; };
  if ((is_fair ? strict.is_within_quota_ : IsUnderNominal(simulation.quota(), missing)) &&
      std::ranges::any_of(strict.Candidates(simulation, missing), is_of_other_queue))
    ways.push_back(strict);
  AddWiderWays(simulation, workload, needs, missing, ways);
  ways.push_back(is_fair ? strict : borrowing);
  return ways;
}

std::vector<Reclaim> Reclaim::ForDevices(const Simulation& simulation, const Workload& workload,
                                         const std::vector<Charge>& needs) {
  if (!MayPreemptAtAll(workload)) return {};
  const QuotaUsage& usage = simulation.quota();
  Accounts missing = MissingOf(usage, needs);
  bool exceeds_quota = false;
  for (const Charge& need : needs) {
    if (!need.account->is_gpu()) continue;
    exceeds_quota |=
        workload.queue->source == Queue::Source::kProject && !need.account->Ensures(need.amount);
    missing.push_back(need.account);
  }
  const Reclaim strict(simulation, workload, needs, missing, Kind::kWithinQuota);
  std::vector<Reclaim> ways = ForIdle(simulation, workload, needs, missing);
  if (strict.is_within_quota_) ways.push_back(strict);
  AddWiderWays(simulation, workload, needs, missing, ways);
  // As in Kueue, what could never be within its quota pre-empts nobody of its own queue.
  if (strict.is_within_quota_ || exceeds_quota) return ways;
  if (!simulation.cache().settings().fair_sharing)
    ways.push_back({simulation, workload, needs, missing, Kind::kBorrowing});
  if (IsUnderNominal(usage, missing)) ways.push_back(strict);
  return ways;
}

bool Reclaim::HasTimedOut(const Workload& victim) const {
  return victim.idleness == Idleness::kTimedOut && &victim != workload_ &&
         victim.queue != nullptr && victim.queue->root == workload_->queue->root;
}

// What the victim's node lacks beside devices is missing too.
bool Reclaim::Allows(const Simulation& simulation, const Workload& victim, const NodeInfo& node,
                     const Search& search) const {
  if (HasTimedOut(victim) || takes_only_idle()) return HasTimedOut(victim);
  const std::vector<const char*> short_on_node =
      ShortagesOn(node, simulation.RequestedOn(node), search.requirements.resources);
  if (short_on_node.empty()) return MayTakeFrom(simulation, victim, missing_);
  const bool is_others = victim.queue != workload_->queue && !victim.assignment().left_to_kueue;
  const bool is_other_projects = is_others && victim.queue != nullptr &&
                                 victim.queue->source == Queue::Source::kProject &&
                                 victim.queue->root == workload_->queue->root;
  // Nothing is ensured to such a pod, so it must not keep ensured GPUs idle.
  if (is_other_projects && is_within_quota_ && !CountsAgainstAQuota(victim) && HasGpus(*workload_))
    return true;
  // Otherwise pods that no quota counts give way by priority, as they would to kube-scheduler.
  const bool is_counted = std::ranges::any_of(victim.pods, [](const PodInfo* it) {
    return !it->charges.empty() || it->requirements->wants_devices();
  });
  if (!is_counted && is_others)
    return victim.priority < workload_->priority &&
           (victim.queue == nullptr ||
            (is_within_quota_ && victim.queue->root == workload_->queue->root));
  Accounts missing = missing_;
  for (const Charge& need : *needs_) {
    if (Contains(short_on_node, need.account->resource)) missing.push_back(need.account);
  }
  return MayTakeFrom(simulation, victim, missing) ||
         (victim.queue == workload_->queue && MayTakeFromOwn(simulation, victim));
}

std::optional<std::int64_t> Reclaim::OnlyBelowPriority() const {
  const Preemption own = workload_->queue->spec.within_queue;
  const bool goes_by_priority = kind_ == Kind::kBorrowing && !is_within_quota_ &&
                                (own == Preemption::kNever || own == Preemption::kLowerPriority);
  return goes_by_priority ? std::optional(workload_->priority) : std::nullopt;
}

bool Reclaim::MayTakeFromOwn(const Simulation& simulation, const Workload& victim) const {
  return &victim != workload_ && kind_ != Kind::kFairAfter &&
         !IsProtected(simulation.quota(), victim) &&
         PolicyAllows(victim.queue->spec.within_queue, *workload_, victim) &&
         (is_within_quota_ || !IsWithinMinRun(victim, simulation.cache().now()));
}

bool Reclaim::MayTakeFrom(const Simulation& simulation, const Workload& victim,
                          const Accounts& missing) const {
  const Queue& own = *workload_->queue;
  const Time now = simulation.cache().now();
  if (&victim == workload_ || victim.queue == nullptr || victim.queue->root != own.root ||
      !UsesAny(victim, missing))
    return false;
  if (IsLeaving(victim, now) || HasTimedOut(victim)) return true;
  if (takes_only_idle()) return false;
  if (victim.queue == &own) return MayTakeFromOwn(simulation, victim);
  const Branches branches = BranchesOf(own, *victim.queue);
  const Accounts overdrawn = EnsuredButHeldBy(simulation, victim, missing);
  if (!victim.queue->is_active() || !PolicyAllows(own.spec.reclaim, *workload_, victim) ||
      !IsBorrower(simulation.quota(), victim, missing, overdrawn, branches.other_height) ||
      (overdrawn.empty() && IsProtected(simulation.quota(), victim)))
    return false;
  if (kind_ == Kind::kWithinQuota) return branches.own_height >= height_;
  if (IsWithinMinRun(victim, now)) return false;
  if (kind_ != Kind::kBorrowing) return IsFair(simulation, victim, branches);
  return victim.priority < workload_->priority &&
         victim.priority <= own.spec.borrowing_victims_up_to;
}

// Of `missing`, what is ensured to the workload and held by a victim whose Project leaves it unset.
Reclaim::Accounts Reclaim::EnsuredButHeldBy(const Simulation& simulation, const Workload& victim,
                                            const Accounts& missing) const {
  Accounts held;
  if (kind_ != Kind::kWithinQuota || height_ > 0) return held;
  for (const Account* own : missing) {
    if (own->is_gpu() || own->quota.is_unset) continue;
    const Account* const theirs = FindBy(victim.queue->accounts, &Account::root, own->root);
    if (theirs != nullptr && theirs->quota.is_unset && UsesAny(victim, {own}) &&
        IsOverdrawn(simulation, *victim.queue->root, *own, !victim.assignment().is_preemptible))
      held.push_back(own);
  }
  return held;
}

// The second rule may leave the victim with the lower share, so it alone can lead in a circle. Past
// use never justifies it, because that changes all the time. Nor does it hold between two workloads
// that have both taken part in a pre-emption, as all in a circle have.
bool Reclaim::IsFair(const Simulation& simulation, const Workload& victim,
                     Branches branches) const {
  const auto is_within_nominal = [&](const Charge& need) {
    return !IsAmong(missing_, *need.account) ||
           !simulation.quota().Borrows(*need.account, need.amount);
  };
  if (workload_->queue->source == Queue::Source::kKueue &&
      std::ranges::all_of(*needs_, is_within_nominal))
    return true;
  std::vector<Charge> freed;
  for (const PodInfo* pod : victim.pods) {
    for (const Charge& charge : pod->charges) {
      Charge* const known = FindBy(freed, &Charge::account, charge.account);
      (known == nullptr ? freed.emplace_back(Charge{charge.account, 0}) : *known).amount -=
          pod->leaves_by == 0 ? charge.amount : 0;
    }
  }
  const auto theirs = [&](const std::vector<Charge>& more) {
    return FairShareOf(simulation.cache(), simulation.quota(), *victim.queue, branches.other_height,
                       more);
  };
  const FairShare ours = shares_[branches.own_height];
  const FairShare before = theirs({});
  if (ours.with_past >= before.with_past) return false;
  const Cache& cache = simulation.cache();
  return (ours.with_past <= theirs(freed).with_past ||
          (kind_ == Kind::kFairBefore && ours.present < before.present &&
           !(cache.HasContended(*workload_) && cache.HasContended(victim)))) &&
         !CouldReclaim(simulation, victim);
}

Condition Reclaim::WhyEvicted(const Workload& victim, const Simulation& without_victims) const {
  const Queue& own = *workload_->queue;
  const std::string preemptor = NameShownTo(victim, *workload_, without_victims.cache().settings());
  if (HasTimedOut(victim))
    return {kIdleTimeout,
            fmt::format("Pre-empted by {}: it had computed nothing for longer than the {} seconds "
                        "that {} allows",
                        preemptor, victim.queue->spec.idle_timeout_seconds, victim.queue->Title())};
  if (victim.queue == nullptr || victim.queue == &own)
    return {"InClusterQueue",
            fmt::format("Pre-empted by {}, which has priority {} against this one's {}", preemptor,
                        workload_->priority, victim.priority)};
  const std::string by = fmt::format("Pre-empted by {}", preemptor);
  if (victim.queue->source == Queue::Source::kProject && !CountsAgainstAQuota(victim))
    return {"InCohortReclamation",
            fmt::format("{}: {} needs the node's CPU, memory or storage, and {} has no quota for "
                        "what this pod requests",
                        by, own.Title(), victim.queue->Title())};
  if (kind_ == Kind::kWithinQuota || !WouldBorrow(without_victims.quota(), *needs_))
    return {"InCohortReclamation", fmt::format("{}: {} takes back quota that {} had borrowed", by,
                                               own.Title(), victim.queue->Title())};
  if (kind_ == Kind::kBorrowing)
    return {"InCohortReclaimWhileBorrowing",
            fmt::format("{} of {}, which has a higher priority, while {} was borrowing", by,
                        own.Title(), victim.queue->Title())};
  return {"InCohortFairSharing", fmt::format("{}: for their weights, {} had borrowed more than {}",
                                             by, victim.queue->Title(), own.Title())};
}

bool Reclaim::QuotaFits(const Simulation& simulation) const {
  const QuotaUsage& usage = simulation.quota();
  return std::ranges::all_of(
             *needs_,
             [&](const Charge& it) { return it.amount <= usage.Available(*it.account); }) &&
         !(kind_ == Kind::kWithinQuota && WouldBorrow(usage, *needs_, height_));
}

std::vector<const Workload*> Reclaim::Candidates(const Simulation& simulation,
                                                 const Accounts& missing) const {
  const Cache& cache = simulation.cache();
  const QuotaUsage& usage = simulation.quota();
  const auto borrows_or_leaves = [&](const Account& it) {
    return usage.Used(it) > std::min(it.quota.nominal, usage.Staying(it));
  };
  std::vector<const Workload*> candidates;
  for (const Queue* queue : workload_->queue->root->queues) {
    if (queue != workload_->queue && queue->spec.idle_timeout_seconds == 0 &&
        std::ranges::none_of(queue->accounts, borrows_or_leaves))
      continue;
    for (const Workload* workload : cache.AdmittedIn(*queue)) {
      if (!simulation.IsRemoved(*workload) && CanLeave(*workload, cache.now()) &&
          MayTakeFrom(simulation, *workload, missing))
        candidates.push_back(workload);
    }
  }
  return candidates;
}

bool Reclaim::RemoveUntilQuotaFits(Simulation& simulation) const {
  if (QuotaFits(simulation)) return true;
  // Beside missing devices, it is the excess over the nominal quota that must go.
  Accounts missing = MissingOf(simulation.quota(), *needs_);
  if (simulation.victims().empty() && !missing.empty()) {
    missing = missing_;
  } else {
    for (const Account* account : missing_) {
      const std::int64_t amount = FindBy(*needs_, &Charge::account, account)->amount;
      if (kind_ == Kind::kWithinQuota && simulation.quota().Borrows(*account, amount))
        missing.push_back(account);
    }
  }
  // Under fair sharing each removal changes its queue's share, so the queues' best are compared
  // anew.
  std::map<const Queue*, std::deque<RankedVictim>> by_queue;
  const bool is_fair = simulation.cache().settings().fair_sharing;
  for (const RankedVictim& victim :
       VictimRanker(simulation, *workload_).Sort(Candidates(simulation, missing)))
    by_queue[is_fair ? victim.workload->queue : nullptr].push_back(victim);
  while (!by_queue.empty()) {
    const auto first = std::min_element(
        by_queue.begin(), by_queue.end(),
        [](const auto& a, const auto& b) { return a.second.front() < b.second.front(); });
    std::deque<RankedVictim>& line = first->second;
    if (const Workload& victim = *line.front().workload; MayTakeFrom(simulation, victim, missing)) {
      simulation.Remove(victim);
      if (QuotaFits(simulation)) return true;
    }
    line.pop_front();
    if (line.empty()) by_queue.erase(first);
    const VictimRanker ranker(simulation, *workload_);
    for (auto& [queue, rest] : by_queue)
      rest.front().rank.minus_share = ranker.Rank(*rest.front().workload).rank.minus_share;
  }
  return false;
}

}  // namespace amvgpu
