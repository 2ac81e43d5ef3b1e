#include "scheduler/cache/simulation.h"

#include "base/check.h"

namespace amvgpu {

Simulation Simulation::Fork() const {
  Simulation fork(*cache_);
  fork.base_ = this;
  fork.left_out_ = left_out_;
  fork.quota_ = QuotaUsage::Over(quota_);
  return fork;
}

const NodeUsage& Simulation::RequestedOn(const NodeInfo& node) const {
  for (const Simulation* layer = this; layer != nullptr; layer = layer->base_) {
    if (layer->nodes_.empty()) continue;
    if (const auto found = layer->nodes_.find(&node); found != layer->nodes_.end())
      return found->second;
  }
  return node.requested;
}

NodeSummary Simulation::SummaryOfChanged(const NodeInfo& node) const {
  const NodeUsage& requested = RequestedOn(node);
  return &requested == &node.requested ? node.summary : Summarise(node.offer, requested);
}

ResourceQuotaLimit Simulation::QuotaLeftIn(const std::string& ns) const {
  const ResourceQuotaLimit limit = cache_->LimitOf(ns);
  if (limit == ResourceQuotaLimit()) return limit;
  ResourceQuotaUse use = cache_->UseOf(ns);
  if (left_out_ != nullptr && left_out_->name.ns == ns) use -= left_out_->footprint.use;
  return limit.Less(use);
}

void Simulation::Without(const PodInfo& pod) {
  AMVGPU_CHECK(left_out_ == nullptr && victims_.empty());
  left_out_ = &pod;
  Count(pod, -1);
}

void Simulation::Add(const PodRequirements& requirements, const NodeInfo& node,
                     const Footprint& footprint) {
  Edit(node).Add(requirements, footprint, +1);
}

void Simulation::Remove(const Workload& victim) {
  AMVGPU_CHECK(!IsRemoved(victim));
  Count(victim, -1);
  victims_.push_back(&victim);
}

bool Simulation::IsRemoved(const Workload& workload) const {
  for (const Simulation* layer = this; layer != nullptr; layer = layer->base_) {
    if (!layer->removed_.empty() && layer->removed_.contains(&workload)) return true;
  }
  return false;
}

void Simulation::KeepOnlyNeededVictims(const std::function<bool()>& fits) {
  for (size_t i = victims_.size(); i-- > 0;) {
    Count(*victims_[i], +1);
    if (fits()) {
      victims_.erase(victims_.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      Count(*victims_[i], -1);
    }
  }
}

NodeUsage& Simulation::Edit(const NodeInfo& node) {
  const auto [entry, is_new] = nodes_.try_emplace(&node);
  if (is_new) entry->second = base_ == nullptr ? node.requested : base_->RequestedOn(node);
  return entry->second;
}

void Simulation::Count(const PodInfo& pod, int sign) {
  if (pod.node == nullptr) return;
  Edit(*pod.node).Add(*pod.requirements, pod.footprint, sign);
  for (const Charge& charge : pod.charges) quota_.Add(charge, pod.leaves_by == 0, sign);
}

void Simulation::Count(const Workload& workload, int sign) {
  if (sign < 0) removed_.insert(&workload);
  if (sign > 0) removed_.erase(&workload);
  for (const PodInfo* pod : workload.pods) {
    if (pod != left_out_) Count(*pod, sign);
  }
}

}  // namespace amvgpu
