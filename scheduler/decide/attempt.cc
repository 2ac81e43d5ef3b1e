#include "scheduler/decide/attempt.h"

#include "api/reasons.h"
#include "base/collections.h"
#include "scheduler/fit/explain.h"

namespace amvgpu {

Attempt::Attempt(const Simulation& base, const std::vector<PodSetToAdmit>& sets,
                 const FlavorChoice& choice)
    : base_(base),
      choice_(choice),
      workload_(*sets.front().front()->workload),
      without_victims_(base),
      with_pods_(base) {
  requirements_.reserve(sets.size());
  for (size_t set = 0; set < sets.size(); ++set) {
    requirements_.push_back(
        Confine(base.cache(), *sets[set].front(), choice.options[set], choice.kinds));
    for (const PodInfo* const pod : sets[set]) members_.push_back({pod, set});
  }
}

bool Attempt::TryQuotaAlone() {
  if (choice_.fits()) return PlaceAll(nullptr);
  for (const Reclaim& way : Reclaim::ForQuota(base_, workload_, choice_.needs)) {
    if (way.RemoveUntilQuotaFits(without_victims_)) {
      without_victims_.KeepOnlyNeededVictims([&] { return way.QuotaFits(without_victims_); });
      return PlaceAll(nullptr);
    }
    without_victims_ = base_;
  }
  return false;
}

bool Attempt::TryDevices() {
  for (const Reclaim& way : Reclaim::ForDevices(base_, workload_, choice_.needs)) {
    if (PlaceAll(&way) && way.RemoveUntilQuotaFits(without_victims_)) {
      without_victims_.KeepOnlyNeededVictims(
          [&] { return way.QuotaFits(without_victims_) && PlaceOnSameNodes(); });
      if (PlaceOnSameNodes()) return true;
    }
    without_victims_ = base_;
  }
  return false;
}

void Attempt::StartPlacing() {
  placed_ = 0;
  quota_left_ = base_.QuotaLeftIn(members_.front().pod->name.ns);
}

Search Attempt::SearchOf(const Member& member) const {
  const SchedulingInfo& scheduling = *member.pod->scheduling;
  return {requirements_[member.set], quota_left_, scheduling.gated ? nullptr : &scheduling.offered,
          &member.pod->name.ns};
}

const NodeInfo* Attempt::MakeRoom(const Member& member, const Search& search, const Reclaim& way) {
  const std::optional<Victims> found = FindVictims(with_pods_, search, *member.pod, way);
  if (!found) return nullptr;
  for (const Workload* victim : found->workloads) {
    without_victims_.Remove(*victim);
    with_pods_.Remove(*victim);
  }
  return found->node;
}

bool Attempt::PlaceAll(const Reclaim* way) {
  with_pods_ = without_victims_;
  StartPlacing();
  for (Member& member : members_) {
    const Search search = SearchOf(member);
    member.node = BestNode(with_pods_, search);
    if (member.node == nullptr && way != nullptr) member.node = MakeRoom(member, search, *way);
    if (member.node == nullptr) return false;
    // Nobody comes after the last, so the simulation need not hold it.
    member.allocations = ++placed_ == members_.size()
                             ? AllocateOn(with_pods_, search, *member.node)
                             : PlaceIn(with_pods_, search, *member.node, quota_left_);
  }
  return true;
}

bool Attempt::PlaceOnSameNodes() {
  Simulation trial = without_victims_.Fork();
  StartPlacing();
  for (Member& member : members_) {
    const Search search = SearchOf(member);
    if (WhyNoRoom(search, *member.node, trial.RequestedOn(*member.node))) return false;
    member.allocations = PlaceIn(trial, search, *member.node, quota_left_);
  }
  return true;
}

PreemptionCost Attempt::cost() const {
  return CostOf(without_victims_.victims(), workload_, base_.cache().now());
}

Admit Attempt::ToDecision() && {
  Admit admit;
  const bool borrows = WouldBorrow(without_victims_.quota(), choice_.needs);
  for (const Workload* victim : without_victims_.victims())
    admit.victims.push_back({victim, WhyEvicted(*victim, borrows)});
  admit.placements.reserve(members_.size());
  for (Member& member : members_) {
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

Condition Attempt::WhyEvicted(const Workload& victim, bool borrows) const {
  const std::string by = fmt::format("Pre-empted by {}", NameOf(workload_));
  if (victim.queue == nullptr || victim.queue == workload_.queue)
    return {"InClusterQueue", fmt::format("{}, which has priority {} against this one's {}", by,
                                          workload_.priority, victim.priority)};
  if (borrows)
    return {"InCohortReclaimWhileBorrowing",
            fmt::format("{} of {}, which has a higher priority, while {} was borrowing", by,
                        workload_.queue->Title(), victim.queue->Title())};
  return {"InCohortReclamation", fmt::format("{}: {} takes back quota that {} had borrowed", by,
                                             workload_.queue->Title(), victim.queue->Title())};
}

Explanation Attempt::Explain() const {
  if (!choice_.fits() && without_victims_.victims().empty()) return {choice_.shortage};
  Explanation explanation = ExplainNoRoom(with_pods_, SearchOf(members_[placed_]));
  auto& [reason, message] = explanation.condition;
  if (members_.size() > 1)
    message =
        fmt::format("Its {} pods start together, and {} of them would have room. For the next: {}",
                    members_.size(), placed_, message);
  const QuotaUsage& usage = with_pods_.quota();
  const Charge* const excess = FindIf(
      choice_.needs, [&](const Charge& it) { return usage.Borrows(*it.account, it.amount); });
  if (excess == nullptr || reason != reasons::kWaitingForCard ||
      workload_.queue->source == Queue::Source::kKueue)
    return explanation;
  const Account& account = *excess->account;
  reason = reasons::kWaitingForQuota;
  const bool names_model = account.is_gpu() && !base_.cache().quotas().models.empty();
  message = fmt::format(
      "It would borrow, and no room is idle: it needs {} of {}{}, and {} is ensured {} and uses "
      "{}. {}",
      FormatQuota(account, excess->amount), account.resource,
      names_model ? fmt::format(" on {} cards", account.flavor) : "", workload_.queue->Title(),
      FormatQuota(account, account.quota.nominal), FormatQuota(account, usage.Staying(account)),
      message);
  return explanation;
}

}  // namespace amvgpu
