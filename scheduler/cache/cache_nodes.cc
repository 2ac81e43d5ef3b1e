#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

#include "api/names.h"
#include "api/node_status.h"
#include "api/requests.h"
#include "base/collections.h"
#include "scheduler/cache/cache.h"

namespace amvgpu {
namespace {

PluginState StateOfPluginPods(const NodeInfo& node) {
  bool exists = false;
  bool serves = false;
  bool one_stops = false;
  for (const PodInfo* pod : node.pods) {
    if (!pod->is_plugin) continue;
    exists = true;
    serves |= pod->serves && !pod->is_deleted();
    one_stops |= pod->deletion == Deletion::kTerminating;
  }
  if (!serves) return exists ? PluginState::kNotReady : PluginState::kUnknown;
  return one_stops ? PluginState::kChanging : PluginState::kReady;
}

}  // namespace

NodeSummary Summarise(const NodeDevices& offer, const NodeUsage& usage) {
  NodeSummary summary{Fullness(offer, usage.devices), HeadroomOf(offer, usage.devices),
                      HeadroomOf(offer, usage.devices, /*only_in_use=*/true)};
  for (size_t i = 0; i < offer.devices.size(); ++i) {
    const Device& device = offer.devices[i];
    if (usage.devices[i].slots > 0 || !device.healthy || Contains(offer.cordoned, device.id))
      continue;
    summary.idle_share += kWholeCard / device.parts;
    summary.has_idle_card |= device.parts == 1;
  }
  return summary;
}

std::optional<Fault> WhyStuck(const PodInfo& pod) {
  if (!pod.waiting || pod.state != PodState::kBound) return std::nullopt;
  const PodRequirements& requirements = *pod.requirements;
  for (const PodInfo* holder : pod.node->pods) {
    if (requirements.own == nullptr) break;
    if (holder->requirements->shared_claims == requirements.shared_claims &&
        !holder->allocations.empty())
      return WhyStuck(*pod.waiting, AlignBooking(holder->allocations, requirements),
                      pod.node->faults);
  }
  return WhyStuck(*pod.waiting, pod.allocations, pod.node->faults);
}

LowestRank FindLowestRank(const NodeInfo& node) {
  LowestRank lowest;
  for (const PodInfo* pod : node.pods) {
    const Workload& workload = *pod->workload;
    lowest.some_leave |= pod->leaves_by != 0;
    lowest.idleness = std::max(lowest.idleness, workload.idleness);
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

NodeSpan Cache::NodesOfGroup(size_t group) const {
  const NodeSpan rest = NodeSpan(nodes_).subspan(group * NodeGroup::kSize);
  return rest.first(std::min(rest.size(), NodeGroup::kSize));
}

void Cache::NoteChange(const NodeInfo& node) {
  if (&node != nowhere_.get()) groups_[node.index / NodeGroup::kSize].reset();
}

const NodeInfo& Cache::NodeNamed(const std::string& name) {
  if (const NodeInfo* const known = FindNode(name)) return *known;
  if (unused_nodes_.empty()) {
    unused_nodes_.push_back(nodes_.size());
    if (nodes_.size() % NodeGroup::kSize == 0) groups_.emplace_back();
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
  const std::string* const reported = Find(object.annotations, names::kNodeStatus);
  const StatusOr<NodeStatus> status = DecodeNodeStatus(reported == nullptr ? "" : *reported);
  // Until its plugin has changed its mode, kubelet would choose the device whatever we book.
  const bool is_exclusive = status.ok() && status->mode == "exclusive";
  set(node.slots, is_exclusive ? 0 : SlotsOf(object));
  set(node.serves_claims,
      reported == nullptr || (status.ok() && status->serves_claims && !is_exclusive));
  node.resizes = reported == nullptr || (status.ok() && status->resizes);
  node.faults =
      ReadNodeFaults(node.name, status.ok() ? &*status : nullptr, offer, node.faults, now_);
  node.has_soft_taint = object.has_soft_taint;
  node.refuses_init_sizes = object.refuses_init_sizes;
  if (changes_charges) SetOffer(node, std::move(offer));
  nodes_changed_ |= changed;
  if (!changed) return false;
  NoteChange(node);
  ReleaseBackfillOn(node);
  return true;
}

bool Cache::ReviewPlugin(const NodeInfo& constant) {
  // Longer than kubelet's first back-off, and than its 10 s between reports of the node.
  constexpr Time kRestartsWithin = 30'000;
  NodeInfo& node = Writable(constant);
  PluginState state = StateOfPluginPods(node);
  const bool was_ready =
      node.plugin == PluginState::kReady || node.plugin == PluginState::kChanging;
  const bool is_ready = state == PluginState::kReady || state == PluginState::kChanging;
  const bool goes_away =
      !is_ready && state != node.plugin && (was_ready || state == PluginState::kNotReady);
  if (goes_away && !node.uid.empty()) node.plugin_restarts_until = now_ + kRestartsWithin;
  if (node.plugin_restarts_until && now_ >= *node.plugin_restarts_until)
    node.plugin_restarts_until.reset();
  // A deleted plugin's successor has yet to be created, and the node may still list its slots.
  if (state == PluginState::kUnknown && node.plugin_restarts_until) state = PluginState::kNotReady;
  return std::exchange(node.plugin, state) != state;
}

void Cache::SetOffer(NodeInfo& node, NodeDevices offer) {
  const auto count_moves = [&](int sign) {
    for (auto& [uid, move] : moves_) {
      if (move.node == &node) Count(move, sign);
    }
  };
  count_moves(-1);
  for (const PodInfo* pod : node.pods) Count(*pod, -1);
  node.offer = std::move(offer);
  node.requested.devices = node.committed.devices = DeviceUsages(node.offer.devices.size());
  node.summary = Summarise(node.offer, node.requested);
  NoteChange(node);
  for (const PodInfo* pod : node.pods) {
    Weigh(Writable(*pod));
    Count(*pod, +1);
  }
  count_moves(+1);
}

void Cache::ReleaseBackfillOn(const NodeInfo& node) {
  std::erase_if(backfill_, [&](const auto& entry) {
    return FindBy(entry.second.pieces, &BackfillReservation::Piece::node, &node) != nullptr;
  });
}

void Cache::RemoveNode(const std::string& uid) {
  for (const auto& entry : nodes_) {
    if (entry->uid != uid) continue;
    NodeInfo& node = Writable(*entry);
    node.uid.clear();
    node.state = NodeState::kUnknown;
    node.faults = {};
    node.plugin_restarts_until.reset();
    node.plugin = StateOfPluginPods(node);
    EndMovesIf([&](const PodMove& move) { return move.node == &node; });
    SetOffer(node, {});
    ReleaseBackfillOn(node);
    nodes_changed_ = true;
  }
}

bool Cache::UpdateResourceQuota(const ResourceQuota& quota) {
  return std::exchange(namespaces_[quota.ns].quotas[quota.uid], quota) != quota;
}

void Cache::RemoveResourceQuota(const std::string& uid) {
  for (auto& [name, ns] : namespaces_) ns.quotas.erase(uid);
}

const Cache::Namespace& Cache::NamespaceOf(const std::string& name) const {
  static const Namespace empty;
  const Namespace* const entry = Find(namespaces_, name);
  return entry == nullptr ? empty : *entry;
}

ResourceQuotaLimit Cache::LimitOf(const std::string& ns) const {
  std::map<std::string, ResourceQuota> unscoped = NamespaceOf(ns).quotas;
  std::erase_if(unscoped, [](const auto& entry) { return !entry.second.scopes.empty(); });
  return QuotaLeft(unscoped, {}, {});
}

ResourceQuotaUse Cache::UseOf(const std::string& ns) const {
  ResourceQuotaUse total;
  for (const auto& [scope, use] : NamespaceOf(ns).use) total += use;
  return total;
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
    return ns.quotas.empty() && ns.pods.empty();
  });
  requirements_.ForgetUnused();
  absl::flat_hash_set<const void*> used;
  for (const auto& [uid, pod] : pods_) used.insert({pod->owner, pod->labels});
  const auto is_unused = [&](const auto& shared) {
    return !used.contains(static_cast<const void*>(&shared));
  };
  std::erase_if(owners_, is_unused);
  std::erase_if(labels_, is_unused);
}

}  // namespace amvgpu
