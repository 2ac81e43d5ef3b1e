#include "base/check.h"
#include "base/collections.h"
#include "scheduler/cache/cache.h"
#include "scheduler/cache/cost.h"

namespace amvgpu {

const PodInfo* Cache::FindPod(std::string_view uid) const {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : found->second.get();
}

const PodInfo& Cache::AddPod(const ClusterPod& object) {
  auto pod = std::make_unique<PodInfo>();
  pod->uid = object.uid;
  pod->name = object.name;
  pod->created = {object.created, ++sequence_};
  pod->started = object.started;
  pod->priority = static_cast<std::int32_t>(object.priority);
  pod->may_preempt = object.may_preempt;
  pod->belongs_to_node = object.belongs_to_node;
  pod->is_plugin = IsPluginPod(object, settings_.own_namespace);
  pod->owner = Intern(object.owner);
  pod->labels = Intern(object.all_labels);
  std::vector<const PodInfo*>& neighbours = namespaces_[pod->name.ns].pods;
  pod->place_in_namespace = static_cast<std::uint32_t>(neighbours.size());
  neighbours.push_back(pod.get());
  ++priorities_[pod->priority];
  NoteForReview(*pod);
  const std::string_view uid = pod->uid;
  return *(pods_[uid] = std::move(pod));
}

void Cache::RemovePod(const PodInfo& pod) {
  AMVGPU_CHECK(pod.workload == nullptr);
  Count(pod, -1);
  SetElasticity(pod, {});
  SetNode(Writable(pod), nullptr);
  DropFromReview(pod);
  nominated_.erase(pod.uid);
  std::vector<const PodInfo*>& neighbours = namespaces_.at(pod.name.ns).pods;
  Writable(*neighbours.back()).place_in_namespace = pod.place_in_namespace;
  neighbours[pod.place_in_namespace] = neighbours.back();
  neighbours.pop_back();
  if (--priorities_[pod.priority] == 0) priorities_.erase(pod.priority);
  pods_.erase(pods_.find(pod.uid));
}

std::shared_ptr<const PodRequirements> Cache::RequirementsOf(const ClusterPod& object) {
  return requirements_.Intern(ReadRequirements(object, settings_.placement));
}

void Cache::Place(const PodInfo& pod, const NodeInfo& node, Allocations allocations,
                  PodState state) {
  AMVGPU_CHECK(state != PodState::kPending);
  EndMovesIf([&](const PodMove& move) { return move.replacement == pod.uid; });
  Recount(pod, [&](PodInfo& it) {
    SetNode(it, &node);
    SetState(it, state);
    it.allocations = std::move(allocations);
  });
}

void Cache::Move(const PodInfo& pod, PodState state) {
  if (state == pod.state) return;
  AMVGPU_CHECK(pod.node != nullptr);
  if (state != PodState::kPending) {
    Count(pod, -1);
    SetState(Writable(pod), state);
    return Count(pod, +1);
  }
  Recount(pod, [&](PodInfo& it) {
    SetNode(it, nullptr);
    SetState(it, state);
    it.allocations = Allocations();
  });
}

void Cache::KeepRoomOf(const PodInfo& pod, std::string uid) {
  Move(pod, PodState::kEnded);
  SetLeaving(pod, 0);
  auto entry = pods_.extract(pod.uid);
  entry.key() = Writable(pod).uid = std::move(uid);
  pods_.insert(std::move(entry));
}

void Cache::SetRequirements(const PodInfo& pod, std::shared_ptr<const PodRequirements> requirements,
                            bool init_done) {
  Recount(pod, [&](PodInfo& it) {
    it.requirements = std::move(requirements);
    it.init_done = init_done;
  });
}

void Cache::SetFlavors(const PodInfo& pod, std::unique_ptr<const FlavorAssignment> flavors) {
  if (flavors != nullptr || pod.flavors != nullptr)
    Recount(pod, [&](PodInfo& it) { it.flavors = std::move(flavors); });
}

void Cache::SetLeaving(const PodInfo& pod, Time leaves_by) {
  CountCharges(pod, -1);
  Writable(pod).leaves_by = leaves_by;
  NoteForReview(pod);
  CountCharges(pod, +1);
  if (pod.node != nullptr) pod.node->lowest_rank.reset();
}

void Cache::SetLost(const PodInfo& pod, bool is_lost) {
  Recount(pod, [&](PodInfo& it) { it.is_lost = is_lost; });
}

void Cache::SetState(PodInfo& pod, PodState state) {
  AMVGPU_CHECK(state == pod.state || MayMove(pod.state, state));
  if (pod.state == PodState::kNominated) nominated_.erase(pod.uid);
  pod.state = state;
  NoteForReview(pod);
  if (state == PodState::kNominated) nominated_[pod.uid] = &pod;
  if (state == PodState::kBound) pod.scheduling = nullptr;
}

void Cache::SetNode(PodInfo& pod, const NodeInfo* node) {
  if (pod.node == node) return;
  if (pod.node != nullptr) {
    std::erase(Writable(*pod.node).pods, &pod);
    pod.node->lowest_rank.reset();
  }
  pod.node = node;
  if (node == nullptr) return;
  Writable(*node).pods.push_back(&pod);
  node->lowest_rank.reset();
}

void Cache::Weigh(PodInfo& pod) {
  pod.footprint = pod.node == nullptr ? Footprint()
                                      : FootprintOf(*pod.requirements, pod.allocations,
                                                    pod.node->offer.devices, pod.init_done);
  pod.charges = ChargesOf(pod, quotas_);
  pod.charges.shrink_to_fit();
  if (pod.node != nullptr && pod.workload != nullptr && pod.workload->queue != nullptr)
    admitted_[pod.workload->queue].insert(pod.workload);
}

void Cache::CountCharges(const PodInfo& pod, int sign) {
  // All of a pod's charges are to one queue.
  const Charge* const for_gpus =
      FindIf(pod.charges, [](const Charge& it) { return it.account->is_gpu(); });
  const Queue* const* const project =
      for_gpus == nullptr ? nullptr : Find(project_of_gpu_account_, for_gpus->account);
  if (project != nullptr) unused_cards_ -= UnusedCardsOf(**project, quota_usage_);
  for (const Charge& charge : pod.charges) quota_usage_.Add(charge, pod.leaves_by == 0, sign);
  if (project != nullptr) unused_cards_ += UnusedCardsOf(**project, quota_usage_);
}

void Cache::Count(const PodInfo& pod, int sign) {
  if (pod.node == nullptr) return;
  NodeInfo& node = Writable(*pod.node);
  const PodRequirements& requirements = *pod.requirements;
  CountCharges(pod, sign);
  node.requested.Add(requirements, pod.footprint, sign);
  if (pod.state >= PodState::kAssumed) node.committed.Add(requirements, pod.footprint, sign);
  if (requirements.soft_constraints.in_namespace)
    namespaces_[pod.name.ns].pods_with_affinity += sign;
  if (requirements.soft_constraints.everywhere) pods_with_affinity_to_all_ += sign;
  if (pod.allocations.empty()) return;
  node.summary = Summarise(node.offer, node.requested);
  NoteChange(node);
  if (pod.is_lost) return;
  ResourceQuotaUse& use = namespaces_[pod.name.ns].use[requirements.quota_scope];
  sign > 0 ? use += pod.footprint.use : use -= pod.footprint.use;
}

}  // namespace amvgpu
