#include "scheduler/preemption/reclaim.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

using Accounts = std::vector<const Account*>;

// Accounts of one cohort are for the same flavor and resource if they have the same parent.
bool IsAmong(const Accounts& accounts, const Account& account) {
  return std::ranges::any_of(accounts,
                             [&](const Account* it) { return it->parent == account.parent; });
}

bool UsesAny(const Workload& workload, const Accounts& missing) {
  for (const PodInfo* pod : workload.pods) {
    for (const Charge& charge : pod->charges) {
      if (IsAmong(missing, *charge.account)) return true;
    }
  }
  return false;
}

bool BorrowsAny(const QuotaUsage& usage, const Queue& queue, const Accounts& missing) {
  return std::ranges::any_of(queue.accounts, [&](const Account& account) {
    return IsAmong(missing, account) && usage.Borrows(account);
  });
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

Accounts MissingOf(const QuotaUsage& usage, const std::vector<Charge>& needs) {
  Accounts missing;
  for (const auto& [account, amount] : needs) {
    if (amount > usage.Available(*account)) missing.push_back(account);
  }
  return missing;
}

bool IsUnderNominal(const QuotaUsage& usage, const Accounts& accounts) {
  return std::ranges::none_of(accounts, [&](const Account* it) { return usage.Borrows(*it, 1); });
}

}  // namespace

bool WouldBorrow(const QuotaUsage& usage, const std::vector<Charge>& needs) {
  return std::ranges::any_of(
      needs, [&](const Charge& need) { return usage.Borrows(*need.account, need.amount); });
}

std::vector<Reclaim> Reclaim::ForQuota(const Simulation& simulation, const Workload& workload,
                                       const std::vector<Charge>& needs) {
  if (!MayPreemptAtAll(workload)) return {};
  const Accounts missing = MissingOf(simulation.quota(), needs);
  const Reclaim strict(workload, needs, missing, true);
  const Reclaim borrowing(workload, needs, missing, false);
  if (workload.queue->spec.borrowing_victims_up_to) return {borrowing, strict};
  if (!IsUnderNominal(simulation.quota(), missing)) return {borrowing};
  const bool others_can_go =
      std::ranges::any_of(strict.Candidates(simulation, missing),
                          [&](const Workload* it) { return it->queue != workload.queue; });
  return others_can_go ? std::vector{strict, borrowing} : std::vector{borrowing};
}

std::vector<Reclaim> Reclaim::ForDevices(const Simulation& simulation, const Workload& workload,
                                         const std::vector<Charge>& needs) {
  if (!MayPreemptAtAll(workload)) return {};
  const QuotaUsage& usage = simulation.quota();
  Accounts missing = MissingOf(usage, needs);
  for (const auto& [account, amount] : needs) {
    if (!account->is_gpu()) continue;
    // As in Kueue, what could never be within its quota pre-empts nobody.
    if (workload.queue->source == Queue::Source::kProject && amount > account->quota.nominal)
      return {};
    missing.push_back(account);
  }
  const Reclaim strict(workload, needs, missing, true);
  const Reclaim borrowing(workload, needs, missing, false);
  if (!WouldBorrow(usage, needs)) return {strict};
  return IsUnderNominal(usage, missing) ? std::vector{borrowing, strict} : std::vector{borrowing};
}

// What the victim's node lacks beside devices is missing too.
bool Reclaim::Allows(const Simulation& simulation, const Workload& victim, const NodeInfo& node,
                     const Search& search) const {
  const std::vector<const char*> short_on_node =
      ShortagesOn(node, simulation.RequestedOn(node), search.requirements.resources);
  if (short_on_node.empty()) return MayTakeFrom(simulation, victim, missing_);
  // Pods that no quota governs give way by priority, as they would to kube-scheduler.
  if (!victim.is_governed())
    return victim.priority < workload_->priority &&
           !victim.pods.front()->requirements->wants_devices();
  Accounts missing = missing_;
  for (const Charge& need : *needs_) {
    if (Contains(short_on_node, need.account->resource)) missing.push_back(need.account);
  }
  return MayTakeFrom(simulation, victim, missing) ||
         (victim.queue == workload_->queue && &victim != workload_ &&
          PolicyAllows(victim.queue->spec.within_queue, *workload_, victim));
}

bool Reclaim::MayTakeFrom(const Simulation& simulation, const Workload& victim,
                          const Accounts& missing) const {
  const Queue& own = *workload_->queue;
  if (&victim == workload_ || victim.queue == nullptr || victim.queue->cohort != own.cohort ||
      !UsesAny(victim, missing))
    return false;
  if (IsLeaving(victim, simulation.cache().now())) return true;
  if (victim.queue == &own) return PolicyAllows(own.spec.within_queue, *workload_, victim);
  if (!victim.queue->is_active() || !PolicyAllows(own.spec.reclaim, *workload_, victim) ||
      !BorrowsAny(simulation.quota(), *victim.queue, missing))
    return false;
  return strict_ || (victim.priority < workload_->priority &&
                     victim.priority <= own.spec.borrowing_victims_up_to);
}

bool Reclaim::QuotaFits(const Simulation& simulation) const {
  return MissingOf(simulation.quota(), *needs_).empty() &&
         !(strict_ && WouldBorrow(simulation.quota(), *needs_));
}

std::vector<const Workload*> Reclaim::Candidates(const Simulation& simulation,
                                                 const Accounts& missing) const {
  const Cache& cache = simulation.cache();
  const QuotaUsage& usage = simulation.quota();
  const auto borrows_or_leaves = [&](const Account& it) {
    return usage.Used(it) > std::min(it.quota.nominal, usage.Staying(it));
  };
  std::vector<const Workload*> candidates;
  for (const Queue* queue : workload_->queue->cohort->queues) {
    if (queue != workload_->queue && std::ranges::none_of(queue->accounts, borrows_or_leaves))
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
      if (strict_ && simulation.quota().Borrows(*account, amount)) missing.push_back(account);
    }
  }
  std::vector<const Workload*> candidates = Candidates(simulation, missing);
  const Time now = simulation.cache().now();
  std::ranges::sort(candidates, [&](const Workload* a, const Workload* b) {
    return IsEvictedBefore(RankOf(*a, *workload_, now), *a, RankOf(*b, *workload_, now), *b);
  });
  for (const Workload* candidate : candidates) {
    if (!MayTakeFrom(simulation, *candidate, missing)) continue;
    simulation.Remove(*candidate);
    if (QuotaFits(simulation)) return true;
  }
  return false;
}

}  // namespace amvgpu
