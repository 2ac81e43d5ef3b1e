#include "policy/gate.h"

#include "base/collections.h"
#include "policy/evictions.h"
#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/observe.h"
#include "policy/priorities.h"
#include "policy/quota/admit.h"
#include "policy/quota/gangs.h"
#include "policy/quota/membership.h"
#include "policy/quota/standing.h"

namespace amvgpu {
namespace {

using SharedExplanation = std::shared_ptr<const Explanation>;

// Nothing if the answer for these pods may differ from that for their twins.
std::optional<Cluster::Likeness> LikenessOf(const std::vector<PodInfo*>& pods) {
  const PodInfo& tenant = *pods.front();
  const Workload& workload = *tenant.workload;
  if (workload.pods.size() > 1 || !tenant.scheduling->gated || !tenant.scheduling->spared.empty())
    return std::nullopt;
  return Cluster::Likeness{tenant.requirements, tenant.name.ns, workload.queue, workload.priority,
                           workload.may_preempt};
}

SharedExplanation KnownRefusal(const Cluster& cluster, const std::vector<PodInfo*>& pods) {
  const auto likeness = cluster.refusals.empty() ? std::nullopt : LikenessOf(pods);
  const SharedExplanation* const known = likeness ? Find(cluster.refusals, *likeness) : nullptr;
  return known == nullptr ? nullptr : *known;
}

std::optional<Condition> WhyNoTurn(Cluster& cluster, Workload& workload,
                                   const std::vector<PodInfo*>& pods) {
  for (const PodInfo* tenant : pods) {
    if (!tenant->requirements->validation_error.empty())
      return Condition{reasons::kMisconfigured, tenant->requirements->validation_error};
  }
  if (std::optional<Condition> why = WhyNotYet(cluster, workload)) return why;
  const Workload* const blocker = workload.queue == nullptr ? nullptr : workload.queue->blocker;
  if (blocker == nullptr || !GoesBefore(*blocker, workload)) return std::nullopt;
  return Condition{
      reasons::kWaitingForQuota,
      fmt::format("{} is StrictFIFO, and {} is ahead.", workload.queue->Title(), NameOf(*blocker))};
}

// Returns null if the pods were admitted.
SharedExplanation TryToAdmit(Cluster& cluster, Workload& workload,
                             const std::vector<PodInfo*>& pods) {
  if (std::optional<Condition> why = WhyNoTurn(cluster, workload, pods))
    return std::make_shared<Explanation>(*std::move(why));
  SharedExplanation refusal = KnownRefusal(cluster, pods);
  if (refusal == nullptr) {
    if (const PodInfo* const vacancy = VacancyFor(*pods.front()))
      ForgetPod(cluster, std::string(vacancy->uid));
    std::optional<Explanation> why = workload.queue == nullptr
                                         ? AdmitByPriority(cluster, *pods.front())
                                         : AdmitUnderQuota(cluster, pods);
    if (!why) return nullptr;
    refusal = std::make_shared<Explanation>(*std::move(why));
    if (const auto likeness = LikenessOf(pods)) cluster.refusals[*likeness] = refusal;
  }
  if (workload.queue != nullptr && workload.queue->spec.strict_fifo)
    workload.queue->blocker = &workload;
  return refusal;
}

// A null queue stands for the pods that none governs.
void GiveTurn(Cluster& cluster, Queue* queue, bool even_to_borrow) {
  const Workload* const head = cluster.LineOf(queue).head();
  if (head == nullptr) return;
  bool borrows = false;
  if (queue != nullptr && queue->cohort->queues.size() > 1 && queue->is_active() &&
      !head->started) {
    const std::vector<PodInfo*> pods = NextToAdmit(*head);
    borrows = KnownRefusal(cluster, pods) == nullptr && WouldBorrow(cluster, pods);
  }
  if (even_to_borrow || !borrows)
    cluster.round.emplace(!head->started, borrows, -head->priority, head->created, queue);
}

// As in Kueue, each queue's head gets one turn in a round. But a queue within its quota goes on at
// once, so that no borrower starts on room that would be taken back a moment later.
void ServeNextTurn(Cluster& cluster) {
  Queue* const queue = std::get<Queue*>(cluster.round.extract(cluster.round.begin()).value());
  PendingQueue& line = cluster.LineOf(queue);
  Workload* const workload = line.head();
  if (workload == nullptr) return;
  if (const SharedExplanation refusal = TryToAdmit(cluster, *workload, NextToAdmit(*workload))) {
    for (PodInfo* tenant : workload->pods) {
      if (AwaitsDecision(*tenant)) SetExplanation(cluster, *tenant, refusal);
    }
    line.SetAside(*workload);
  } else {
    Requeue(cluster, *workload);
  }
  GiveTurn(cluster, queue, /*even_to_borrow=*/false);
}

void StartRound(Cluster& cluster) {
  GiveTurn(cluster, nullptr, /*even_to_borrow=*/true);
  for (Queue& queue : cluster.queues.all) GiveTurn(cluster, &queue, /*even_to_borrow=*/true);
  cluster.stirred = !cluster.round.empty();
  if (!cluster.stirred) cluster.refusals.clear();
}

void RetryAll(Cluster& cluster) {
  cluster.line.RetryAll();
  for (Queue& queue : cluster.queues.all) {
    queue.line.RetryAll();
    queue.blocker = nullptr;
    for (const Account& account : queue.accounts) account.pool->withheld = 0;
  }
  cluster.refusals.clear();
  cluster.round.clear();
  cluster.retried_at = cluster.now;
}

void ReviewHolds(Cluster& cluster) {
  for (const auto& [uid, tenant] : std::map(cluster.held)) {
    if (tenant->stage == PodState::kNominated) ReviewHold(cluster, *tenant);
    if (tenant->stage == PodState::kNominated && !tenant->workload->needs_admission())
      MoveToFreeRoom(cluster, *tenant);
  }
}

bool HasNoRoom(const Cluster& cluster, const ClusterPod& pod) {
  const PodRequirements requirements = ReadRequirements(pod, cluster.settings.placement);
  const Search search{requirements};
  return FindIf(cluster.book.hosts(), [&](const auto& host) {
           return !CheckCards(search, *host, host->claimed) && !CheckNode(search, *host);
         }) == nullptr;
}

}  // namespace

bool HasDecisionsToMake(const Cluster& cluster) {
  return cluster.book.has_new_room() || cluster.retry_owed || cluster.stirred ||
         cluster.catalog.queues_changed || !cluster.catalog.changed_namespaces.empty();
}

void Decide(Cluster& cluster) {
  // New room sends us back to the front of the lines, but not so often that their ends starve.
  constexpr Time kLongestPass = 1000;
  Refresh(cluster);
  while (cluster.book.TakeNewRoom()) {
    ReviewHolds(cluster);
    cluster.retry_owed = true;
  }
  if (!cluster.is_in_pass) cluster.pass_started = cluster.now;
  if (cluster.now < cluster.pass_started + kLongestPass && std::exchange(cluster.retry_owed, false))
    RetryAll(cluster);
  if (cluster.round.empty()) StartRound(cluster);
  cluster.is_in_pass = !cluster.round.empty();
  if (cluster.is_in_pass) ServeNextTurn(cluster);
}

StatusOr<Admission> Receive(const Cluster& cluster, ClusterPod& pod) {
  ASSIGN_OR_RETURN(Admission admission, Admit(pod, cluster.settings));
  ASSIGN_OR_RETURN(const bool governed, MayBeGoverned(cluster, pod));
  admission.add_gate =
      !pod.gated && (governed || (WantsDevices(pod) &&
                                  (cluster.book.LimitOf(pod.name.ns) != ResourceQuotaLimit() ||
                                   HasNoRoom(cluster, pod))));
  pod.gated = pod.gated || admission.add_gate;
  return admission;
}

}  // namespace amvgpu
