#include "scheduler/cache/simulation.h"

#include "base/check.h"

namespace amvgpu {

Simulation Simulation::OfEmptyCluster(const Cache& cache) {
  Simulation empty(cache, QuotaUsage(), BudgetTally(cache));
  empty.is_empty_cluster_ = empty.has_changes_ = true;
  empty.nodes_.reserve(cache.nodes().size());
  for (const auto& node : cache.nodes()) {
    // A plugin that is down will be back, so its slots do not count here.
    empty.nodes_[node.get()].usage = {.devices = DeviceUsages(node->offer.devices.size()),
                                      .slots = -kBoundless};
  }
  return empty;
}

Simulation Simulation::Fork() const {
  Simulation fork(*cache_, QuotaUsage::Over(quota_), budgets_);
  fork.base_ = this;
  fork.left_out_ = left_out_;
  fork.has_changes_ = has_changes_;
  return fork;
}

const Simulation::ChangedNode* Simulation::FindChanged(const NodeInfo& node) const {
  for (const Simulation* layer = this; layer != nullptr && layer->has_changes_;
       layer = layer->base_) {
    if (const ChangedNode* const changed = Find(layer->nodes_, &node)) return changed;
  }
  return nullptr;
}

std::vector<const NodeInfo*> Simulation::ChangedNodes() const {
  std::vector<const NodeInfo*> nodes;
  for (const Simulation* layer = this; layer != nullptr; layer = layer->base_) {
    for (const auto& [node, changed] : layer->nodes_) nodes.push_back(node);
  }
  return nodes;
}

const NodeUsage& Simulation::RequestedOn(const NodeInfo& node) const {
  const ChangedNode* const changed = FindChanged(node);
  return changed == nullptr ? node.requested : changed->usage;
}

NodeSummary Simulation::SummaryOfChanged(const NodeInfo& node) const {
  const ChangedNode* const changed = FindChanged(node);
  if (changed == nullptr) return node.summary;
  return changed->summary ? *changed->summary
                          : changed->summary.emplace(Summarise(node.offer, changed->usage));
}

ResourceQuotaLimit Simulation::QuotaLeftIn(const std::string& ns, const QuotaScope& scope) const {
  if (base_ != nullptr) return base_->QuotaLeftIn(ns, scope);
  const Cache::Namespace& entry = cache_->NamespaceOf(ns);
  if (entry.quotas.empty() || is_empty_cluster_) return QuotaLeft(entry.quotas, {}, scope);
  ScopedUse use = entry.use;
  if (left_out_ != nullptr && left_out_->name.ns == ns)
    use[left_out_->requirements->quota_scope] -= left_out_->footprint.use;
  for (const BackfillReservation* reservation : reservations_) {
    if (reservation->workload->pods.front()->name.ns != ns) continue;
    for (const auto& [its_scope, amount] : reservation->use) use[its_scope] += amount;
  }
  return QuotaLeft(entry.quotas, use, scope);
}

void Simulation::Add(const BackfillReservation& reservation, bool only_ensured) {
  reservations_.push_back(&reservation);
  for (const auto& [node, requirements, footprint, ensured] : reservation.pieces)
    Add(only_ensured ? *ensured : *requirements, *node, footprint);
  // It counts against limits, but makes nobody a borrower.
  for (const Charge& need : reservation.needs) quota_.Add(need, /*stays=*/false, +1);
}

void Simulation::Without(const PodInfo& pod) {
  AMVGPU_CHECK(left_out_ == nullptr && victims_.empty());
  left_out_ = &pod;
  Count(pod, -1);
}

void Simulation::WithoutMoveTo(const PodInfo& replacement) {
  if (const PodMove* const move = cache_->MoveReplacedBy(replacement))
    Add(*move->requirements, *move->node, move->footprint, -1);
}

void Simulation::Add(const PodRequirements& requirements, const NodeInfo& node,
                     const Footprint& footprint, int sign) {
  Edit(node).Add(requirements, footprint, sign);
}

void Simulation::Remove(const Workload& victim) {
  AMVGPU_CHECK(!IsRemoved(victim));
  Count(victim, -1);
  victims_.push_back(&victim);
}

bool Simulation::IsRemoved(const Workload& workload) const {
  for (const Simulation* layer = this; layer != nullptr; layer = layer->base_) {
    if (layer->is_empty_cluster_) return true;
    if (!layer->removed_.empty() && layer->removed_.contains(&workload)) return true;
  }
  return false;
}

void Simulation::KeepOnlyNeededVictims(const std::function<bool(const Workload&)>& fits) {
  for (size_t i = victims_.size(); i-- > 0;) {
    Count(*victims_[i], +1);
    if (fits(*victims_[i])) {
      victims_.erase(victims_.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      Count(*victims_[i], -1);
    }
  }
}

NodeUsage& Simulation::Edit(const NodeInfo& node) {
  const auto [entry, is_new] = nodes_.try_emplace(&node);
  if (is_new) entry->second.usage = base_ == nullptr ? node.requested : base_->RequestedOn(node);
  entry->second.summary.reset();
  has_changes_ = true;
  return entry->second.usage;
}

void Simulation::Count(const PodInfo& pod, int sign) {
  if (pod.node == nullptr) return;
  Edit(*pod.node).Add(*pod.requirements, pod.footprint, sign);
  for (const Charge& charge : pod.charges) quota_.Add(charge, pod.leaves_by == 0, sign);
}

void Simulation::Count(const Workload& workload, int sign) {
  if (sign < 0) removed_.insert(&workload);
  if (sign > 0) removed_.erase(&workload);
  budgets_.Count(workload, -sign);
  for (const PodInfo* pod : workload.pods) {
    if (pod != left_out_) Count(*pod, sign);
  }
}

}  // namespace amvgpu
