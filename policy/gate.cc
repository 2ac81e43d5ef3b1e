#include "policy/gate.h"

#include "policy/explain.h"
#include "policy/holds.h"
#include "policy/victims.h"

namespace amvgpu {
namespace {

std::optional<Victims> FindLowerPriorityVictims(Cluster& cluster, const Tenant& tenant,
                                                const Search& search) {
  const Workload& workload = *tenant.workload;
  if (!workload.may_preempt || cluster.priorities.begin()->first >= workload.priority)
    return std::nullopt;
  const auto allows = [&](const Workload& other) { return other.priority < workload.priority; };
  return FindVictims(cluster.book, search, {cluster.now, allows, tenant.application->spared});
}

bool Seat(Cluster& cluster, Tenant& tenant, const Search& search) {
  std::optional<Victims> found;
  if (Host* const host = BestHost(cluster.book, search)) {
    found = {host, {}};
  } else {
    found = FindLowerPriorityVictims(cluster, tenant, search);
  }
  if (!found) return false;
  Trial trial(cluster.book);
  for (Workload* victim : found->workloads) trial.Lift(*victim);
  cluster.book.Claim(tenant, *found->host, BookOn(search, *found->host), Stage::kHeld);
  trial.Undo();
  tenant.workload->admitted = cluster.Now();
  StartHold(cluster, tenant, Displace(cluster, *tenant.workload, found->workloads));
  return true;
}

// Returns null if it was admitted.
std::shared_ptr<const Explanation> Judge(Cluster& cluster, Tenant& tenant) {
  if (!tenant.ask->flaw.empty())
    return std::make_shared<Explanation>(Condition{reasons::kMisconfigured, tenant.ask->flaw});
  const Workload& workload = *tenant.workload;
  const auto key = std::tuple(tenant.ask, tenant.name.ns, workload.priority, workload.may_preempt);
  const bool has_twins = tenant.application->gated;
  if (const auto known = cluster.refusals.find(key); has_twins && known != cluster.refusals.end())
    return known->second;
  const Search search = SearchFor(cluster.book, tenant);
  if (Seat(cluster, tenant, search)) return nullptr;
  auto explanation = std::make_shared<Explanation>(ExplainNoRoom(cluster.book, search));
  if (has_twins && tenant.application->spared.empty()) cluster.refusals[key] = explanation;
  return explanation;
}

// A pre-emptor need not wait for slow victims when room has appeared elsewhere.
void MoveToFreeRoom(Cluster& cluster, Tenant& tenant) {
  cluster.book.Count(tenant, -1);
  const Search search = SearchFor(cluster.book, tenant);
  Host* const host = BestHost(cluster.book, search);
  std::string allocated = host == nullptr ? "" : BookOn(search, *host);
  cluster.book.Count(tenant, +1);
  if (host == nullptr) return;
  DropHold(cluster, tenant);
  cluster.book.Claim(tenant, *host, std::move(allocated), Stage::kHeld);
  StartHold(cluster, tenant, {});
  Requeue(cluster, *tenant.workload);
}

void ReviewHolds(Cluster& cluster) {
  for (const auto& [uid, tenant] : std::map(cluster.held)) {
    ReviewHold(cluster, *tenant);
    if (tenant->stage == Stage::kHeld) MoveToFreeRoom(cluster, *tenant);
  }
}

bool NeedsGate(const Cluster& cluster, const ClusterPod& pod) {
  if (cluster.book.LimitOf(pod.name.ns) != Budget()) return true;
  const Ask ask = ReadAsk(pod, cluster.settings.placement);
  const Search search{ask};
  for (const auto& host : cluster.book.hosts()) {
    if (!CheckCards(search, *host, host->claimed) && !CheckNode(search, *host)) return false;
  }
  return true;
}

}  // namespace

bool HasDecisionsToMake(const Cluster& cluster) {
  return cluster.book.has_new_room() || cluster.retry_owed || cluster.line.head() != nullptr;
}

void Decide(Cluster& cluster) {
  // New room sends us back to the front of the line, but not so often that its end is never
  // reached.
  constexpr Time kLongestPass = 1000;
  while (cluster.book.TakeNewRoom()) {
    ReviewHolds(cluster);
    cluster.retry_owed = true;
  }
  if (cluster.line.head() == nullptr) cluster.pass_started = cluster.now;
  if (cluster.now < cluster.pass_started + kLongestPass &&
      std::exchange(cluster.retry_owed, false)) {
    cluster.line.RetryAll();
    cluster.refusals.clear();
  }
  if (Workload* const workload = cluster.line.head()) {
    Tenant& tenant = *workload->pods.front();
    if (auto explanation = Judge(cluster, tenant)) {
      SetExplanation(cluster, tenant, std::move(explanation));
      cluster.line.SetAside(*workload);
    } else {
      cluster.line.Remove(*workload);
    }
  }
  if (cluster.line.head() == nullptr) cluster.refusals.clear();
}

StatusOr<Admission> Receive(const Cluster& cluster, ClusterPod& pod) {
  ASSIGN_OR_RETURN(Admission admission, Admit(pod, cluster.settings));
  admission.add_gate = !pod.gated && WantsCards(pod) && NeedsGate(cluster, pod);
  pod.gated = pod.gated || admission.add_gate;
  return admission;
}

}  // namespace amvgpu
