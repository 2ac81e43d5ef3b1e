#include "policy/quota/reclaim.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

using Accounts = std::vector<const Account*>;

bool IsAmong(const Accounts& accounts, const Account& account) {
  return FindIf(accounts, [&](const Account* it) { return it->pool == account.pool; }) != nullptr;
}

bool HoldsAny(const Workload& workload, const Accounts& missing) {
  for (const PodInfo* tenant : workload.pods) {
    for (const Charge& charge : tenant->charges) {
      if (IsAmong(missing, *charge.account)) return true;
    }
  }
  return false;
}

bool BorrowsAny(const Queue& queue, const Accounts& missing) {
  return FindIf(queue.accounts, [&](const Account& account) {
           return account.Borrows() && IsAmong(missing, account);
         }) != nullptr;
}

bool PolicyAllows(Preemption policy, const Workload& workload, const Workload& victim) {
  if (policy == Preemption::kNever || policy == Preemption::kAny) return policy == Preemption::kAny;
  return victim.priority < workload.priority ||
         (policy == Preemption::kLowerOrNewerEqualPriority &&
          victim.priority == workload.priority && victim.created > workload.created);
}

Accounts MissingOf(const std::vector<Charge>& needs) {
  Accounts missing;
  for (const auto& [account, amount] : needs) {
    if (amount > account->Available()) missing.push_back(account);
  }
  return missing;
}

bool IsUnderNominal(const Accounts& accounts) {
  return FindIf(accounts, [](const Account* account) { return account->Borrows(1); }) == nullptr;
}

}  // namespace

bool WouldBorrow(const std::vector<Charge>& needs) {
  return FindIf(needs, [](const Charge& need) { return need.account->Borrows(need.amount); }) !=
         nullptr;
}

Reclaim::Reclaim(const Workload& workload, const std::vector<Charge>& needs, Accounts missing,
                 bool strict, Time now)
    : workload_(&workload),
      needs_(&needs),
      missing_(std::move(missing)),
      strict_(strict),
      now_(now) {}

std::vector<Reclaim> Reclaim::ForQuota(const Workload& workload, const std::vector<Charge>& needs,
                                       Time now) {
  const QueueSpec& spec = workload.queue->spec;
  if (!workload.may_preempt ||
      (spec.reclaim == Preemption::kNever && spec.within_queue == Preemption::kNever))
    return {};
  const Reclaim strict(workload, needs, MissingOf(needs), true, now);
  const Reclaim borrowing(workload, needs, strict.missing_, false, now);
  if (spec.borrowing_victims_up_to) return {borrowing, strict};
  if (!IsUnderNominal(strict.missing_)) return {borrowing};
  const bool others_can_go = FindIf(strict.Candidates(strict.missing_), [&](const Workload* it) {
                               return it->queue != workload.queue;
                             }) != nullptr;
  return others_can_go ? std::vector{strict, borrowing} : std::vector{borrowing};
}

std::vector<Reclaim> Reclaim::ForCards(const Workload& workload, const std::vector<Charge>& needs,
                                       Time now) {
  const Queue& queue = *workload.queue;
  if (!workload.may_preempt ||
      (queue.spec.reclaim == Preemption::kNever && queue.spec.within_queue == Preemption::kNever))
    return {};
  Accounts missing = MissingOf(needs);
  for (const auto& [account, amount] : needs) {
    if (!account->is_gpu()) continue;
    // As in Kueue, what could never be within its quota pre-empts nobody.
    if (queue.source == Queue::Source::kProject && amount > account->quota.nominal) return {};
    missing.push_back(account);
  }
  const Reclaim strict(workload, needs, missing, true, now);
  const Reclaim borrowing(workload, needs, missing, false, now);
  if (!WouldBorrow(needs)) return {strict};
  return IsUnderNominal(missing) ? std::vector{borrowing, strict} : std::vector{borrowing};
}

bool Reclaim::Allows(const Workload& victim, const std::vector<const char*>& short_on_node) const {
  if (short_on_node.empty()) return Allows(victim, missing_);
  // Pods that no quota governs give way by priority, as they would to kube-scheduler.
  if (!victim.is_governed())
    return victim.priority < workload_->priority &&
           !victim.pods.front()->requirements->wants_devices();
  Accounts missing = missing_;
  for (const Charge& need : *needs_) {
    if (Contains(short_on_node, need.account->resource)) missing.push_back(need.account);
  }
  return Allows(victim, missing) ||
         (victim.queue == workload_->queue && &victim != workload_ &&
          PolicyAllows(victim.queue->spec.within_queue, *workload_, victim));
}

bool Reclaim::Allows(const Workload& victim, const Accounts& missing) const {
  const Queue& own = *workload_->queue;
  if (&victim == workload_ || victim.queue == nullptr || victim.queue->cohort != own.cohort ||
      !HoldsAny(victim, missing))
    return false;
  if (IsLeaving(victim, now_)) return true;
  if (victim.queue == &own) return PolicyAllows(own.spec.within_queue, *workload_, victim);
  if (!victim.queue->is_active() || !PolicyAllows(own.spec.reclaim, *workload_, victim) ||
      !BorrowsAny(*victim.queue, missing))
    return false;
  return strict_ || (victim.priority < workload_->priority &&
                     victim.priority <= own.spec.borrowing_victims_up_to);
}

bool Reclaim::QuotaFits() const {
  return MissingOf(*needs_).empty() && !(strict_ && WouldBorrow(*needs_));
}

std::vector<Workload*> Reclaim::Candidates(const Accounts& missing) const {
  std::vector<Workload*> candidates;
  for (const Queue* queue : workload_->queue->cohort->queues) {
    const bool may_have_some =
        queue == workload_->queue || FindIf(queue->accounts, [](const Account& it) {
                                       return it.usage > std::min(it.quota.nominal, it.staying);
                                     }) != nullptr;
    if (!may_have_some) continue;
    for (Workload* workload : queue->admitted) {
      if (!workload->lifted && CanLeave(*workload, now_) && Allows(*workload, missing))
        candidates.push_back(workload);
    }
  }
  return candidates;
}

bool Reclaim::LiftUntilQuotaFits(Trial& trial) const {
  if (QuotaFits()) return true;
  // Beside missing cards, it is the excess over the nominal quota that must go.
  Accounts missing = missing_;
  if (!trial.lifted().empty() || MissingOf(*needs_).empty()) {
    missing = MissingOf(*needs_);
    for (const Account* account : missing_) {
      if (strict_ && account->Borrows(FindBy(*needs_, &Charge::account, account)->amount))
        missing.push_back(account);
    }
  }
  std::vector<Workload*> candidates = Candidates(missing);
  const auto rank = [&](const Workload* it) {
    return std::tuple(!IsLeaving(*it, now_), it->queue == workload_->queue, it->priority);
  };
  std::sort(candidates.begin(), candidates.end(), [&](const Workload* a, const Workload* b) {
    return std::pair(rank(a), b->admitted) < std::pair(rank(b), a->admitted);
  });
  for (Workload* candidate : candidates) {
    if (!Allows(*candidate, missing)) continue;
    trial.Lift(*candidate);
    if (QuotaFits()) return true;
  }
  return false;
}

}  // namespace amvgpu
