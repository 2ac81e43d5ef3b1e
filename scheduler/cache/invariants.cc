// Cache::CheckInvariants. It shares no code with the cache's own counting, beyond what one pod
// takes.
#include <algorithm>

#include "base/collections.h"
#include "scheduler/cache/cache.h"
#include "scheduler/cache/cost.h"

namespace amvgpu {
namespace {

// Keeps the first expectation that fails.
class Findings {
 public:
  void Expect(bool holds, std::string_view subject, const char* what) {
    if (!holds && first_.ok()) first_ = Error(StatusCode::kInternal, "{}: not {}", subject, what);
  }
  Status first() const { return first_; }

 private:
  Status first_;
};

void CheckPod(const Cache& cache, const PodInfo& pod, Findings& findings) {
  const auto expect = [&](bool holds, const char* what) { findings.Expect(holds, pod.uid, what); };
  expect((pod.node == nullptr) == (pod.state == PodState::kPending), "placed as its state says");
  expect(!pod.scheduling == (pod.state >= PodState::kBound), "bound as its state says");
  expect(cache.nominated().contains(pod.uid) == (pod.state == PodState::kNominated),
         "listed as nominated when it is");
  expect(!pod.scheduling || pod.scheduling->victims.empty() || pod.state == PodState::kNominated,
         "nominated while it has victims");
  expect(cache.workloads().contains(pod.workload) && Contains(pod.workload->pods, &pod),
         "in a workload");
  const std::vector<const PodInfo*>& neighbours = cache.NamespaceOf(pod.name.ns).pods;
  expect(pod.place_in_namespace < neighbours.size() && neighbours[pod.place_in_namespace] == &pod,
         "in its namespace");
  expect(pod.place_in_review < 0 ? IsSettled(pod)
                                 : cache.pods_to_review().at(pod.place_in_review) == &pod,
         "reviewed until it has settled");
  expect(pod.charges == ChargesOf(pod, cache.quotas()), "charged what it costs");
  if (pod.node == nullptr) return expect(pod.allocations.empty(), "without devices while pending");
  expect(Contains(pod.node->pods, &pod), "among its node's pods");
  expect(pod.footprint == FootprintOf(*pod.requirements, pod.allocations, pod.node->offer.devices,
                                      pod.init_done),
         "weighed by its allocations");
  expect(pod.charges.empty() || cache.AdmittedIn(*pod.workload->queue).contains(pod.workload),
         "listed as admitted");
}

void CheckNode(const Cache& cache, const NodeInfo& node, Findings& findings) {
  const auto expect = [&](bool holds, const char* what) {
    findings.Expect(holds, "node " + node.name, what);
  };
  NodeUsage requested{DeviceUsages(node.offer.devices.size())};
  NodeUsage committed = requested;
  bool has_plugin = false;
  bool plugin_serves = false;
  for (const PodInfo* pod : node.pods) {
    expect(cache.FindPod(pod->uid) == pod && pod->node == &node, "the node of its pods");
    has_plugin |= pod->is_plugin;
    plugin_serves |= pod->is_plugin && pod->serves && !pod->is_deleted();
    requested.Add(*pod->requirements, pod->footprint, +1);
    if (pod->state >= PodState::kAssumed) committed.Add(*pod->requirements, pod->footprint, +1);
  }
  for (const auto& [uid, move] : cache.moves()) {
    if (move.node != &node) continue;
    expect(!node.uid.empty(), "known while a pod moves there");
    requested.Add(*move.requirements,
                  FootprintOf(*move.requirements, move.allocations, node.offer.devices, false), +1);
  }
  expect(plugin_serves ==
                 (node.plugin == PluginState::kReady || node.plugin == PluginState::kChanging) &&
             (!has_plugin || node.plugin != PluginState::kUnknown),
         "as ready as its plugin");
  expect(node.requested == requested, "requested as its pods sum up");
  expect(node.committed == committed, "committed as its pods sum up");
  expect(node.summary == Summarise(node.offer, requested), "summarised rightly");
  // This also fills the memo, which the next change must then reset.
  expect(LowestRankOn(node) == FindLowestRank(node), "ranked by its lowest pod");
}

void CheckWorkload(const Cache& cache, const Workload& workload, Findings& findings) {
  findings.Expect(!workload.pods.empty(), "a workload", "with pods");
  if (workload.pods.empty()) return;
  const auto expect = [&](bool holds, const char* what) {
    findings.Expect(holds, NameOf(workload), what);
  };
  for (const PodInfo* pod : workload.pods) expect(pod->workload == &workload, "its pods' workload");
  expect(workload.queue == workload.assignment().queue, "in the queue that it is assigned");
  const ObjectKey& gang = workload.assignment().gang;
  const Workload* const* const listed = Find(cache.gangs(), gang);
  expect(gang.kind.empty() ? workload.pods.size() == 1 : listed != nullptr && *listed == &workload,
         "a single pod or a listed gang");
}

void CheckQuotas(const Cache& cache, Findings& findings) {
  std::map<const Account*, std::int64_t> used;
  std::map<const Account*, std::int64_t> staying;
  std::map<const Account*, std::int64_t> not_preemptible;
  std::map<std::string, ResourceQuotaUse> uses;
  for (const auto& [uid, pod] : cache.pods()) {
    uses[pod->name.ns] += pod->is_lost ? ResourceQuotaUse() : pod->footprint.use;
    for (const auto& [account, amount, is_preemptible] : pod->charges) {
      not_preemptible[account] += pod->leaves_by == 0 && !is_preemptible ? amount : 0;
      used[account] += amount;
      staying[account] += pod->leaves_by == 0 ? amount : 0;
    }
  }
  for (const auto& [ns, use] : uses)
    findings.Expect(cache.UseOf(ns) == use, "namespace " + ns, "using what its pods do");
  const QuotaUsage& usage = cache.quota_usage();
  const auto check = [&](const QuotaNode& node) {
    for (const Account& account : node.accounts) {
      findings.Expect(usage.Used(account) == used[&account] &&
                          usage.Staying(account) == staying[&account] &&
                          usage.NotPreemptible(account) == not_preemptible[&account],
                      node.key, "using what its pods are charged");
      used[account.parent] += std::max<std::int64_t>(0, used[&account] - account.guaranteed());
      staying[account.parent] +=
          std::max<std::int64_t>(0, staying[&account] - account.guaranteed());
    }
  };
  std::int64_t unused_cards = 0;
  for (const auto& [name, project] : cache.quotas().projects)
    unused_cards += UnusedCardsOf(*project, usage);
  findings.Expect(cache.unused_cards() == unused_cards, "the Projects' unused cards", "summed up");
  std::ranges::for_each(cache.quotas().all, check);
  // A cohort stands after its parent.
  std::for_each(cache.quotas().cohorts.rbegin(), cache.quotas().cohorts.rend(), check);
}

}  // namespace

Status Cache::CheckInvariants() const {
  Findings findings;
  std::map<std::int64_t, int> priorities;
  std::map<std::string, int> with_affinity;
  int with_affinity_to_all = 0;
  int movable = 0;
  std::set<const PodInfo*> bursters;
  for (const auto& [uid, pod] : pods_) {
    findings.Expect(uid == pod->uid, uid, "stored under its UID");
    CheckPod(*this, *pod, findings);
    ++priorities[pod->priority];
    movable += pod->elasticity.movable.value_or(false) ? 1 : 0;
    if (pod->elasticity.burst.value_or(false)) bursters.insert(pod.get());
    if (pod->node == nullptr) continue;
    with_affinity[pod->name.ns] += pod->requirements->soft_constraints.in_namespace ? 1 : 0;
    with_affinity_to_all += pod->requirements->soft_constraints.everywhere ? 1 : 0;
  }
  RETURN_IF_ERROR(findings.first());  // the rest follows the pods' pointers
  findings.Expect(priorities == priorities_, "priorities", "counted");
  findings.Expect(movable == movable_pods_ && bursters == bursters_, "elastic pods", "counted");
  const auto is_timed_out = [](const auto& it) {
    return it.second->idleness == Idleness::kTimedOut;
  };
  findings.Expect(std::ranges::count_if(workloads_, is_timed_out) == timed_out_workloads_,
                  "idle workloads", "counted");
  findings.Expect(with_affinity_to_all == pods_with_affinity_to_all_, "affinities", "counted");
  for (const auto& [name, ns] : namespaces_)
    findings.Expect(ns.pods_with_affinity == with_affinity[name], name, "counting its affinities");
  for (const auto& node : nodes_) CheckNode(*this, *node, findings);
  CheckNode(*this, *nowhere_, findings);
  for (size_t group = 0; group < node_groups(); ++group)
    findings.Expect(SummaryOfGroup(group) == SummariseGroup(NodesOfGroup(group)),
                    "a group of nodes", "summarised rightly");
  for (const auto& [key, workload] : workloads_) CheckWorkload(*this, *workload, findings);
  for (const auto& [queue, reservation] : backfill_)
    findings.Expect(workloads_.contains(reservation.workload) &&
                        reservation.workload->queue == queue &&
                        std::ranges::any_of(reservation.workload->pods,
                                            [](const PodInfo* it) { return it->node == nullptr; }),
                    "a backfill reservation", "for a waiting workload of its queue");
  CheckQuotas(*this, findings);
  return findings.first();
}

}  // namespace amvgpu
