#include "scheduler/decide/placer.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/fit/explain.h"
#include "scheduler/fit/node_choice.h"

namespace amvgpu {
namespace {

// Whether a node that suits one suits the other.
bool HaveSameSearch(const Placer::Member& a, const Placer::Member& b) {
  const auto key = [](const SchedulingInfo& it) {
    return std::tie(it.gated, it.offered, it.spared, it.volume_claims);
  };
  return a.set == b.set && key(*a.pod->scheduling) == key(*b.pod->scheduling);
}

}  // namespace

PodSets IntoSets(const Cache& cache, const std::vector<const PodInfo*>& pods) {
  PodSets sets;
  for (const PodInfo* const pod : pods) {
    PodSetToAdmit* const set = FindIf(sets, [&](const PodSetToAdmit& it) {
      return it.front()->requirements == pod->requirements;
    });
    (set == nullptr ? sets.emplace_back() : *set).push_back(pod);
  }
  if (sets.size() == 1 || cache.capacity().kinds.empty()) return sets;
  const Device& largest = cache.capacity().kinds.front().device;
  const auto size = [&](const PodSetToAdmit& set) {
    std::int64_t percent = 0;
    for (const auto& [role, request] : set.front()->requirements->gpus.containers)
      percent += request.devices * std::max(request.CoreShareOn(largest).count,
                                            100 * request.MemoryOn(largest).count /
                                                std::max(largest.memory, MiB{1}).count);
    return percent;
  };
  std::stable_sort(sets.begin(), sets.end(), [&](const PodSetToAdmit& a, const PodSetToAdmit& b) {
    return size(a) > size(b);
  });
  return sets;
}

Placer::Placer(const Simulation& base, const PodSets& sets,
               std::vector<PodRequirements> requirements)
    : base_(base),
      requirements_(std::move(requirements)),
      without_victims_(base.Fork()),
      with_pods_(without_victims_) {
  for (size_t set = 0; set < sets.size(); ++set) {
    for (const PodInfo* const pod : sets[set]) members_.push_back({pod, set});
  }
}

const PodRequirements& Placer::RequirementsOf(const Member& member) const {
  return requirements_.empty() ? *member.pod->requirements : requirements_[member.set];
}

Search Placer::SearchOf(const Member& member) const {
  Search search = SearchFor(base_, *member.pod, RequirementsOf(member));
  search.quota_left = search.quota_left.Less(used_);
  return search;
}

bool Placer::PlaceAll(const VictimPolicy* policy) {
  with_pods_ = without_victims_;
  placed_ = 0;
  used_ = {};
  for (auto first = members_.begin(); first != members_.end();) {
    const auto end = std::find_if(first + 1, members_.end(),
                                  [&](const Member& it) { return !HaveSameSearch(*first, it); });
    if (!PlaceRun({first, end}, policy)) return false;
    first = end;
  }
  return true;
}

bool Placer::PlaceRun(Run run, const VictimPolicy* policy) {
  Search search = SearchOf(run.front());
  std::optional<NodeRanking> free_nodes;
  std::optional<VictimSearch> victim_search;
  if (run.size() > 1) free_nodes.emplace(with_pods_, search);
  const auto reconsider = [&](const NodeInfo& node) {
    if (free_nodes) free_nodes->Reconsider(node);
    if (free_nodes && victim_search) victim_search->Reconsider(node);
  };
  for (Member& member : run) {
    member.node = free_nodes ? free_nodes->Best() : BestNode(with_pods_, search);
    if (member.node == nullptr && policy != nullptr) {
      if (!victim_search) victim_search.emplace(with_pods_, search, *member.pod, *policy);
      const std::optional<Victims> found = victim_search->Next();
      if (!found) return false;
      member.node = found->node;
      for (const Workload* victim : found->workloads) {
        without_victims_.Remove(*victim);
        with_pods_.Remove(*victim);
        for (const PodInfo* pod : victim->pods) {
          if (pod->node != nullptr && pod->node != member.node) reconsider(*pod->node);
        }
      }
    }
    if (member.node == nullptr) return false;
    member.allocations = AllocateOn(with_pods_, search, *member.node);
    // Nobody comes after the last, so the simulation need not hold it.
    if (++placed_ == members_.size()) break;
    const Footprint footprint = FootprintOf(search.requirements, member.allocations,
                                            member.node->offer.devices, /*init_done=*/false);
    with_pods_.Add(search.requirements, *member.node, footprint);
    used_ += footprint.use;
    search.quota_left = search.quota_left.Less(footprint.use);
    reconsider(*member.node);
  }
  return true;
}

// On the nodes that they have, as these are now. `searches` are by position in `members_`.
bool Placer::PlaceAgain(const std::vector<Member*>& members, const std::vector<Search>& searches) {
  Simulation trial = without_victims_.Fork();
  ResourceQuotaUse used;
  for (Member* member : members) {
    Search search = searches[member - members_.data()];
    search.quota_left = search.quota_left.Less(used);
    if (WhyNoRoom(search, *member->node, trial.RequestedOn(*member->node))) return false;
    member->allocations = AllocateOn(trial, search, *member->node);
    const Footprint footprint = FootprintOf(search.requirements, member->allocations,
                                            member->node->offer.devices, /*init_done=*/false);
    trial.Add(search.requirements, *member->node, footprint);
    used += footprint.use;
  }
  return true;
}

bool Placer::SpareNeedlessVictims(const std::function<bool()>& quota_fits) {
  if (victims().empty()) return true;
  used_ = {};
  std::vector<Member*> all;
  std::vector<Search> searches;
  absl::flat_hash_map<const NodeInfo*, std::vector<Member*>> by_node;
  for (Member& member : members_) {
    searches.push_back(!all.empty() && HaveSameSearch(*all.back(), member) ? searches.back()
                                                                           : SearchOf(member));
    all.push_back(&member);
    by_node[member.node].push_back(&member);
  }
  without_victims_.KeepOnlyNeededVictims([&](const Workload& spared) {
    return quota_fits() && std::ranges::all_of(spared.pods, [&](const PodInfo* pod) {
             const std::vector<Member*>* const there = Find(by_node, pod->node);
             return there == nullptr || PlaceAgain(*there, searches);
           });
  });
  return PlaceAgain(all, searches);
}

Explanation Placer::ExplainFailure() const {
  Explanation explanation = ExplainNoRoom(with_pods_, SearchOf(members_[placed_]));
  std::string& message = explanation.condition.message;
  if (members_.size() > 1)
    message =
        fmt::format("Its {} pods start together, and {} of them would have room. For the next: {}",
                    members_.size(), placed_, message);
  return explanation;
}

}  // namespace amvgpu
