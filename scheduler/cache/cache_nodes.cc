#include <algorithm>
#include <tuple>

#include "api/names.h"
#include "api/node_status.h"
#include "api/requests.h"
#include "base/collections.h"
#include "scheduler/cache/cache.h"

namespace amvgpu {
namespace {

// Until its plugin has changed its mode, kubelet would choose the device whatever we book.
bool IsExclusive(const Node& node) {
  const StatusOr<NodeStatus> status =
      DecodeNodeStatus(ValueOf(node.annotations, names::kNodeStatus));
  return status.ok() && status->mode == "exclusive";
}

template <typename Amount>
void Tighten(std::optional<Amount>& limit, const std::optional<Amount>& other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}

}  // namespace

LowestRank FindLowestRank(const NodeInfo& node) {
  LowestRank lowest;
  for (const PodInfo* pod : node.pods) {
    const Workload& workload = *pod->workload;
    lowest.some_leave |= pod->leaves_by != 0;
    if (pod->belongs_to_node ||
        std::tie(lowest.priority, workload.admitted) < std::tie(workload.priority, lowest.admitted))
      continue;
    lowest.priority = workload.priority;
    lowest.admitted = workload.admitted;
  }
  return lowest;
}

const NodeInfo* Cache::FindNode(std::string_view name) const {
  const auto found = nodes_by_name_.find(name);
  return found == nodes_by_name_.end() ? nullptr : found->second;
}

const NodeInfo& Cache::NodeNamed(const std::string& name) {
  if (const NodeInfo* const known = FindNode(name)) return *known;
  if (unused_nodes_.empty()) {
    unused_nodes_.push_back(nodes_.size());
    nodes_.push_back(std::make_unique<NodeInfo>());
  }
  NodeInfo& node = Writable(*nodes_[unused_nodes_.back()]);
  node = {.name = name, .index = unused_nodes_.back()};
  unused_nodes_.pop_back();
  return *(nodes_by_name_[name] = &node);
}

bool Cache::UpdateNode(const ClusterNode& object, NodeDevices offer) {
  NodeInfo& node = Writable(NodeNamed(object.name));
  // A running pod's flavor can follow from its node's labels.
  const bool changes_charges = node.labels != object.labels || node.offer != offer;
  bool changed = changes_charges;
  const auto set = [&](auto& field, const auto& value) {
    if (field == value) return;
    field = value;
    changed = true;
  };
  set(node.uid, object.uid);
  set(node.labels, object.labels);
  set(node.taints, object.taints);
  set(node.state, object.state);
  set(node.resources, object.resources);
  set(node.slots, IsExclusive(object) ? 0 : SlotsOf(object));
  node.has_soft_taint = object.has_soft_taint;
  node.refuses_init_sizes = object.refuses_init_sizes;
  if (changes_charges) SetOffer(node, std::move(offer));
  nodes_changed_ |= changed;
  return changed;
}

void Cache::SetOffer(NodeInfo& node, NodeDevices offer) {
  for (const PodInfo* pod : node.pods) Count(*pod, -1);
  node.offer = std::move(offer);
  node.requested.devices = node.committed.devices = DeviceUsages(node.offer.devices.size());
  node.summary = Summarise(node.offer, node.requested);
  for (const PodInfo* pod : node.pods) {
    Weigh(Writable(*pod));
    Count(*pod, +1);
  }
}

void Cache::RemoveNode(const std::string& uid) {
  for (const auto& entry : nodes_) {
    if (entry->uid != uid) continue;
    NodeInfo& node = Writable(*entry);
    node.uid.clear();
    node.state = NodeState::kUnknown;
    SetOffer(node, {});
    nodes_changed_ = true;
  }
}

bool Cache::UpdateResourceQuota(const ResourceQuota& quota) {
  return std::exchange(namespaces_[quota.ns].quotas[quota.uid], quota.limit) != quota.limit;
}

void Cache::RemoveResourceQuota(const std::string& uid) {
  for (auto& [name, ns] : namespaces_) ns.quotas.erase(uid);
}

ResourceQuotaLimit Cache::LimitOf(const std::string& ns) const {
  ResourceQuotaLimit limit;
  if (const Namespace* const entry = Find(namespaces_, ns)) {
    for (const auto& [uid, quota] : entry->quotas) {
      Tighten(limit.memory, quota.memory);
      Tighten(limit.cores, quota.cores);
    }
  }
  return limit;
}

ResourceQuotaUse Cache::UseOf(const std::string& ns) const {
  const Namespace* const entry = Find(namespaces_, ns);
  return entry == nullptr ? ResourceQuotaUse() : entry->use;
}

bool Cache::OthersHaveAffinityTo(const std::string& ns) const {
  const Namespace* const entry = Find(namespaces_, ns);
  return pods_with_affinity_to_all_ > 0 || (entry != nullptr && entry->pods_with_affinity > 0);
}

void Cache::ForgetUnused() {
  for (const auto& node : nodes_) {
    if (node->name.empty() || !node->uid.empty() || !node->pods.empty()) continue;
    nodes_by_name_.erase(node->name);
    unused_nodes_.push_back(node->index);
    Writable(*node) = {.index = node->index};
  }
  std::erase_if(namespaces_, [](const auto& entry) {
    const Namespace& ns = entry.second;
    return ns.quotas.empty() && ns.pods_with_affinity == 0 && ns.use == ResourceQuotaUse();
  });
  requirements_.ForgetUnused();
  std::set<const OwnerInfo*> used;
  for (const auto& [uid, pod] : pods_) used.insert(pod->owner);
  std::erase_if(owners_, [&](const OwnerInfo& owner) { return !used.contains(&owner); });
}

}  // namespace amvgpu
