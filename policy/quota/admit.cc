#include "policy/quota/admit.h"

#include <algorithm>

#include "base/collections.h"
#include "policy/evictions.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/quota/cost.h"
#include "policy/quota/flavors.h"
#include "policy/quota/reclaim.h"

namespace amvgpu {
namespace {

// Bounds the search over combinations of flavors.
constexpr size_t kMaxAssignments = 32;

// The largest pods first: they are the hardest to place.
std::vector<PodSetToAdmit> IntoSets(const Cluster& cluster, const std::vector<PodInfo*>& pods) {
  std::vector<PodSetToAdmit> sets;
  for (PodInfo* const tenant : pods) {
    PodSetToAdmit* const set = FindIf(sets, [&](const PodSetToAdmit& it) {
      return it.front()->requirements == tenant->requirements;
    });
    (set == nullptr ? sets.emplace_back() : *set).push_back(tenant);
  }
  if (sets.size() == 1 || cluster.capacity.kinds.empty()) return sets;
  const Device& largest = cluster.capacity.kinds.front().card;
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

// One try to place all pods under one assignment. Unless it is committed, it leaves no trace.
class Attempt {
 public:
  Attempt(Cluster& cluster, const std::vector<PodSetToAdmit>& sets, const FlavorChoice& assignment)
      : cluster_(cluster),
        assignment_(assignment),
        workload_(*sets.front().front()->workload),
        trial_(cluster.book) {
    asks_.reserve(sets.size());
    for (size_t set = 0; set < sets.size(); ++set) {
      asks_.push_back(
          Confine(cluster, *sets[set].front(), assignment.options[set], assignment.kinds));
      for (PodInfo* const tenant : sets[set])
        places_.push_back({tenant, set, cluster.book.BudgetOf(tenant->name.ns)});
    }
  }
  Attempt(const Attempt&) = delete;
  ~Attempt() { Unseat(); }

  // On free room, once the victims that quota alone asks for are gone.
  bool TryQuotaAlone() {
    if (assignment_.fits()) return SeatAll(nullptr);
    for (const Reclaim& way : Reclaim::ForQuota(workload_, assignment_.needs, cluster_.now)) {
      if (way.LiftUntilQuotaFits(trial_)) {
        trial_.Minimise([&] { return way.QuotaFits(); });
        return SeatAll(nullptr);
      }
      trial_.Undo();
    }
    return false;
  }

  // With victims on the cards that are needed, and then any that quota still asks for.
  bool TryCards() {
    for (const Reclaim& way : Reclaim::ForCards(workload_, assignment_.needs, cluster_.now)) {
      if (SeatAll(&way) && way.LiftUntilQuotaFits(trial_)) {
        trial_.Minimise([&] { return way.QuotaFits() && SeatAgain(); });
        if (SeatAgain()) return true;
      }
      Unseat();
      trial_.Undo();
    }
    return false;
  }

  PreemptionCost HarmDone() const {
    PreemptionCost harm;
    for (const Workload* victim : trial_.lifted()) harm.Add(*victim, workload_, cluster_.now);
    return harm;
  }

  // Call after a failed TryQuotaAlone.
  Explanation Explain() const {
    const Place* const stuck =
        FindIf(places_, [](const Place& it) { return it.tenant->host == nullptr; });
    if (!assignment_.fits() && trial_.lifted().empty()) return {assignment_.shortage};
    Explanation explanation = ExplainNoRoom(cluster_.book, SearchOf(*stuck));
    auto& [reason, message] = explanation.condition;
    if (places_.size() > 1) {
      const auto seated = stuck - places_.data();
      message = fmt::format(
          "Its {} pods start together, and {} of them would have room. For the next: {}",
          places_.size(), seated, message);
    }
    const Charge* const excess =
        FindIf(assignment_.needs, [](const Charge& it) { return it.account->Borrows(it.amount); });
    if (excess == nullptr || reason != reasons::kWaitingForCard ||
        workload_.queue->source == Queue::Source::kKueue)
      return explanation;
    const Account& account = *excess->account;
    reason = reasons::kWaitingForQuota;
    const bool names_model = account.is_gpu() && !cluster_.queues.models.empty();
    message = fmt::format(
        "It would borrow, and no room is idle: it needs {} of {}{}, and {} is ensured {} and uses "
        "{}. {}",
        FormatQuota(account, excess->amount), account.resource,
        names_model ? fmt::format(" on {} cards", account.flavor) : "", workload_.queue->Title(),
        FormatQuota(account, account.quota.nominal), FormatQuota(account, account.staying),
        message);
    return explanation;
  }

  void Commit() {
    const bool borrows = WouldBorrow(assignment_.needs);
    const std::vector<Workload*> victims = trial_.lifted();
    trial_.Undo();
    if (!workload_.started) {
      SetAdmitted(workload_, cluster_.Now());
      workload_.pods_admitted = static_cast<int>(places_.size());
      cluster_.tallies[workload_.queue->Title()].AddWait(cluster_.now - workload_.waits_since);
    }
    const std::vector<std::string> stopping =
        Displace(cluster_, victims, [&](const Workload& victim) { return Why(victim, borrows); });
    for (const Place& place : std::exchange(places_, {})) {
      if (workload_.queue->source == Queue::Source::kKueue) {
        place.tenant->seat = std::make_unique<FlavorAssignment>(workload_.queue->spec.name);
        for (const Queue::Option* option : assignment_.options[place.set])
          place.tenant->seat->flavors.push_back(option->flavor.name);
      }
      Recharge(cluster_.book, cluster_.queues, *place.tenant);
      StartHold(cluster_, *place.tenant, stopping);
    }
  }

 private:
  struct Place {
    PodInfo* tenant;
    size_t set;
    ResourceQuotaLimit quota_left;  // of the ResourceQuota, which no victim widens
    NodeInfo* host = nullptr;
  };

  Search SearchOf(const Place& place) const {
    const Search plain = SearchFor(cluster_.book, *place.tenant);
    Search search{asks_[place.set], place.quota_left, plain.offered, plain.ns};
    for (const Place* earlier = places_.data();
         search.quota_left != ResourceQuotaLimit() && earlier != &place; ++earlier) {
      if (search.quota_left.memory)
        search.quota_left.memory = *search.quota_left.memory - earlier->tenant->use.memory;
      if (search.quota_left.cores)
        search.quota_left.cores = *search.quota_left.cores - earlier->tenant->use.cores;
    }
    return search;
  }

  NodeInfo* MakeRoom(const Place& place, const Search& search, const Reclaim& way) {
    const auto allows = [&](const Workload& victim, const NodeInfo& host) {
      return way.Allows(victim, ShortagesOn(host, search.requirements.resources));
    };
    const std::optional<Victims> found =
        FindVictims(cluster_.book, search,
                    {cluster_.now, allows, place.tenant->scheduling->spared, &workload_});
    if (!found) return nullptr;
    for (Workload* victim : found->workloads) trial_.Lift(*victim);
    return found->host;
  }

  bool SeatAll(const Reclaim* way) {
    for (Place& place : places_) {
      const Search search = SearchOf(place);
      place.host = BestHost(cluster_.book, search);
      if (place.host == nullptr && way != nullptr) place.host = MakeRoom(place, search, *way);
      if (place.host == nullptr) return false;
      cluster_.book.Claim(*place.tenant, *place.host, BookOn(search, *place.host),
                          PodState::kNominated);
    }
    return true;
  }

  // On the same nodes, as the book stands now.
  bool SeatAgain() {
    Unseat();
    for (const Place& place : places_) {
      const Search search = SearchOf(place);
      if (CheckRoomAndCards(search, *place.host, place.host->claimed)) return false;
      cluster_.book.Claim(*place.tenant, *place.host, BookOn(search, *place.host),
                          PodState::kNominated);
    }
    return true;
  }

  void Unseat() {
    for (const Place& place : places_) cluster_.book.Release(*place.tenant);
  }

  Condition Why(const Workload& victim, bool borrows) const {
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

  Cluster& cluster_;
  const FlavorChoice& assignment_;
  Workload& workload_;
  Trial trial_;
  std::vector<PodRequirements> asks_;  // by pod set
  std::vector<Place> places_;
};

// The first assignment for each choice of card kinds: those that fit first, and of them those
// within the nominal quota.
std::vector<FlavorChoice> FirstAssignments(Cluster& cluster,
                                           const std::vector<PodSetToAdmit>& sets) {
  std::vector<FlavorChoice> assignments;
  for (std::vector<Device>& kinds :
       KindsToTry(cluster, *sets.front().front()->workload->queue, sets))
    assignments.push_back(AssignFlavors(cluster, sets, std::move(kinds), {}));
  const auto rank = [&](const FlavorChoice& it) {
    return std::tuple(!it.refusal.reason.empty(),
                      SpansModels(cluster, *sets.front().front()->workload->queue, it.kinds),
                      !it.fits(), it.borrows);
  };
  if (assignments.size() > 1)
    std::stable_sort(
        assignments.begin(), assignments.end(),
        [&](const FlavorChoice& a, const FlavorChoice& b) { return rank(a) < rank(b); });
  return assignments;
}

// Adds what follows when one of a failed assignment's flavors is passed over.
void AddAlternatives(Cluster& cluster, const std::vector<PodSetToAdmit>& sets, size_t failed,
                     std::vector<FlavorChoice>& assignments) {
  if (sets.front().front()->workload->queue->source != Queue::Source::kKueue) return;
  const FlavorChoice origin = assignments[failed];
  for (size_t set = 0; set < sets.size(); ++set) {
    for (const Queue::Option* option : origin.options[set]) {
      if (assignments.size() >= kMaxAssignments) return;
      Exclusions excluded = origin.excluded;
      excluded.insert({set, option});
      FlavorChoice next = AssignFlavors(cluster, sets, origin.kinds, excluded);
      const auto is_same = [&](const FlavorChoice& it) {
        return it.options == next.options && it.kinds == next.kinds;
      };
      if (next.refusal.reason.empty() && FindIf(assignments, is_same) == nullptr)
        assignments.push_back(std::move(next));
    }
  }
}

// Null if none has victims. A single one is not tried here.
const FlavorChoice* LeastHarmful(Cluster& cluster, const std::vector<PodSetToAdmit>& sets,
                                 const std::vector<FlavorChoice>& assignments) {
  if (assignments.size() == 1) return &assignments.front();
  const FlavorChoice* mildest = nullptr;
  PreemptionCost least;
  for (const FlavorChoice& assignment : assignments) {
    Attempt attempt(cluster, sets, assignment);
    if (SpansModels(cluster, *sets.front().front()->workload->queue, assignment.kinds) ||
        !attempt.TryCards())
      continue;
    if (const PreemptionCost harm = attempt.HarmDone(); mildest == nullptr || harm < least) {
      mildest = &assignment;
      least = harm;
    }
  }
  return mildest;
}

// An explanation reads every card, so it is made only once all else has failed.
Explanation ExplainFailures(Cluster& cluster, const std::vector<PodSetToAdmit>& sets,
                            const std::vector<FlavorChoice>& assignments) {
  Explanation explanation;
  for (const FlavorChoice& assignment : assignments) {
    if (Attempt attempt(cluster, sets, assignment); !attempt.TryQuotaAlone())
      explanation = attempt.Explain();
    if (explanation.condition.reason != reasons::kNoCardFits) break;
  }
  return explanation;
}

// Borrowers must not take what the head of a StrictFIFO queue is waiting for.
void Withhold(const Queue& queue, const FlavorChoice& assignment) {
  if (!queue.spec.strict_fifo || queue.spec.reclaim == Preemption::kAny || assignment.fits() ||
      assignment.borrows)
    return;
  for (const auto& [account, amount] : assignment.needs) account->pool->withheld += amount;
}

}  // namespace

bool WouldBorrow(Cluster& cluster, const std::vector<PodInfo*>& pods) {
  const std::vector<FlavorChoice> assignments = FirstAssignments(cluster, IntoSets(cluster, pods));
  return assignments.front().borrows || !assignments.front().refusal.reason.empty();
}

std::optional<Explanation> AdmitUnderQuota(Cluster& cluster, const std::vector<PodInfo*>& pods) {
  const std::vector<PodSetToAdmit> sets = IntoSets(cluster, pods);
  std::vector<FlavorChoice> assignments = FirstAssignments(cluster, sets);
  if (const Condition& refusal = assignments.front().refusal; !refusal.reason.empty())
    return Explanation{refusal};
  std::erase_if(assignments, [](const FlavorChoice& it) { return !it.refusal.reason.empty(); });
  for (size_t i = 0; i < assignments.size(); ++i) {
    if (Attempt attempt(cluster, sets, assignments[i]); attempt.TryQuotaAlone()) {
      attempt.Commit();
      return std::nullopt;
    }
    AddAlternatives(cluster, sets, i, assignments);
  }
  if (const FlavorChoice* const mildest = LeastHarmful(cluster, sets, assignments)) {
    if (Attempt attempt(cluster, sets, *mildest); attempt.TryCards()) {
      attempt.Commit();
      return std::nullopt;
    }
  }
  Explanation explanation = ExplainFailures(cluster, sets, assignments);
  Withhold(*pods.front()->workload->queue, assignments.front());
  return explanation;
}

}  // namespace amvgpu
