#include "console/explain/remedies.h"

#include "api/names.h"
#include "base/collections.h"
#include "console/explain/remedy_search.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/decide/schedule.h"
#include "scheduler/fit/explain.h"
#include "scheduler/fit/node_choice.h"

namespace amvgpu::console {
namespace {

constexpr const char* kOthersAreAhead =
    "Other waiting workloads are ahead of it, and would take the room first.";

Settings ForSearch(Settings settings) {
  settings.is_plan = true;  // so that it also places pods without GPUs
  // No reservation of its own would ever be applied, so none is worth the search.
  settings.reserve_after_seconds = std::numeric_limits<int>::max();
  return settings;
}

// Whichever scheduler has it, and whatever is reserved for it.
ClusterPod AtGate(ClusterPod pod) {
  pod.gated = true;
  pod.annotations.erase(names::kHold);
  return pod;
}

std::string FiguresNow(const RemedySearch& search) {
  const PodInfo& pod = *search.cache().FindPod(search.pod().uid);
  const Simulation simulation(search.cache());
  const PodRequirements requirements = ConfineToQueue(search.cache(), pod);
  return amvgpu::ExplainNoRoom(simulation,
                               {requirements, simulation.QuotaLeftFor(pod), nullptr, &pod.name.ns})
      .numbers;
}

}  // namespace

RemedySearch::RemedySearch(const WaitingPod& waiting)
    : waiting_(waiting), scheduler_(ForSearch(SettingsOf(waiting.cluster))) {
  scheduler_.SetTime(cluster().now);
  FeedAllButPods(waiting, {}, scheduler_);
  scheduler_.UpdatePod(AtGate(pod()));
  for (const auto& [name, other] : cluster().pods) {
    if (other.uid != pod().uid) scheduler_.UpdatePod(other);
  }
  members_[pod().name] = AtGate(pod());
  for (const PodInfo* member : scheduler_.SyncedCache().FindPod(pod().uid)->workload->pods) {
    if (member->state == PodState::kPending && member->uid != pod().uid)
      members_[member->name] = AtGate(cluster().pods.at(member->name));
  }
  Tell({.pods = members_}, /*undoes=*/false);
}

std::vector<const PodInfo*> RemedySearch::Members() const {
  std::vector<const PodInfo*> members;
  members.reserve(members_.size());
  for (const auto& [name, member] : members_) members.push_back(cache().FindPod(member.uid));
  return members;
}

ClusterChange RemedySearch::ToMembers(const std::function<void(ClusterPod&)>& edit) const {
  ClusterChange change{.pods = members_};
  for (auto& [name, member] : change.pods) edit(member);
  return change;
}

void RemedySearch::Tell(const ClusterChange& change, bool undoes) {
  for (const ClusterNode& node : change.nodes)
    scheduler_.UpdateNode(undoes ? cluster().nodes.at(node.name) : node).IgnoreError();
  for (const json::value& project : change.projects)
    scheduler_.UpdateObject("Project", undoes ? cluster().projects.at(NameOf(project)) : project);
  for (const auto& [uid, quota] : cluster().quotas) {
    if (change.lifts_resource_quotas && quota.ns == pod().name.ns)
      undoes ? scheduler_.UpdateResourceQuota(quota) : scheduler_.RemoveResourceQuota(uid);
  }
  for (const auto& [name, changed] : change.pods) {
    const ClusterPod* const member = Find(members_, name);
    if (member != nullptr) scheduler_.RemovePod(member->uid);  // a spec cannot be changed
    scheduler_.UpdatePod(!undoes ? changed : member != nullptr ? *member : cluster().pods.at(name));
  }
  scheduler_.SyncedCache();
}

void RemedySearch::Decide(const ClusterChange& change,
                          const std::function<void(const Decision&)>& look) {
  Tell(change, /*undoes=*/false);
  look(Schedule(cache(), *cache().FindPod(pod().uid)->workload));
  Tell(change, /*undoes=*/true);
}

bool RemedySearch::Admits(const ClusterChange& change) {
  bool admits = false;
  Decide(change, [&](const Decision& it) { admits = std::holds_alternative<Admit>(it); });
  return admits;
}

bool RemedySearch::Offer(const ClusterChange& change, Fix fix) {
  if (!Admits(change)) return false;
  const bool runs = Runs(change);
  if (runs) {
    found.fixes.push_back(std::move(fix));
  } else if (!Contains(found.remarks, kOthersAreAhead)) {
    found.remarks.emplace_back(kOthersAreAhead);
  }
  return runs;
}

bool RemedySearch::HaveRoom(const VictimPolicy* policy, std::vector<PodName>* holders) const {
  const std::vector<const PodInfo*> members = Members();
  Simulation simulation(cache());
  ResourceQuotaLimit quota_left = simulation.QuotaLeftFor(*members.front());
  for (const PodInfo* member : members) {
    const PodRequirements requirements = ConfineToQueue(cache(), *member);
    const Search search{requirements, quota_left, nullptr, &member->name.ns};
    const NodeInfo* node = BestNode(simulation, search);
    if (node == nullptr) {
      const std::optional<Victims> victims =
          policy == nullptr ? std::nullopt : FindVictims(simulation, search, *member, *policy);
      if (!victims) return false;
      for (const Workload* victim : victims->workloads) simulation.Remove(*victim);
      node = victims->node;
    }
    PlaceIn(simulation, search, *node, quota_left);
  }
  if (holders == nullptr) return true;
  for (const Workload* victim : simulation.victims()) {
    for (const PodInfo* holder : victim->pods) holders->push_back(holder->name);
  }
  return true;
}

Remedies FindRemedies(const WaitingPod& waiting) {
  RemedySearch search(waiting);
  const bool is_admitted = search.Admits({});
  search.found.fits_now = is_admitted || search.HaveRoom();
  search.found.figures = FiguresNow(search);
  if (is_admitted) return search.found;
  for (const auto offer : {OfferRepairs, OfferWiderReach, OfferSmallerSize, OfferLooserRules,
                           OfferMoves, OfferHigherQuota, OfferEndOfHolders})
    offer(search);
  if (!search.found.fixes.empty()) std::erase(search.found.remarks, kOthersAreAhead);
  return search.found;
}

}  // namespace amvgpu::console
