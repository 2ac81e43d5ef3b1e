#pragma once

#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/cache/pod_info.h"

namespace amvgpu {

// kubelet's device manager does not see a pod by claim.
inline std::int64_t SlotsTakenBy(const PodRequirements& requirements) {
  return requirements.by_claim ? 0 : requirements.slots;
}

// What pods take of a node.
struct NodeUsage {
  DeviceUsages devices;
  ResourceList resources;
  std::int64_t slots = 0;

  bool operator==(const NodeUsage&) const = default;

  // A what-if starts `slots` at -kBoundless to say that a plugin that is down will be back.
  bool assumes_plugin() const { return slots < 0; }

  void Add(const PodRequirements& requirements, const Footprint& footprint, int sign) {
    for (const auto& [device, usage] : footprint.devices)
      sign > 0 ? devices[device] += usage : devices[device] -= usage;
    resources.Add(requirements.resources, sign);
    slots += sign * SlotsTakenBy(requirements);
  }
};

// Lets a search rank a node, or rule it out, without reading its devices.
struct NodeSummary {
  float fullness = 0;
  Headroom headroom{MiB{-1}};

  Headroom headroom_in_use{MiB{-1}};  // of the devices that have pods
  std::int64_t idle_share = 0;        // of the usable devices that have none, in a Project's unit
  bool has_idle_card = false;         // that is undivided

  bool operator==(const NodeSummary&) const = default;
};

NodeSummary Summarise(const NodeDevices& offer, const NodeUsage& usage);

// Of a node's pods, so that a search for victims need not read every pod of the cluster.
struct LowestRank {
  bool some_leave = false;
  Idleness idleness = Idleness::kBusy;                               // the greatest
  std::int64_t priority = std::numeric_limits<std::int64_t>::max();  // the lowest
  EventTime admitted;                                                // the latest at that priority

  bool operator==(const LowestRank&) const = default;
};

// By the plugin's pods, which show a crash seconds before the node's allocatable does.
enum class PluginState : std::uint8_t {
  kUnknown,  // the node has no plugin pod, as in a plan
  kReady,
  kChanging,  // as the old plugin ends, kubelet drops the new one for a moment
  kNotReady,
};

// A node. It outlives its Node object for as long as pods are bound to it. The cache hands these
// out as constant.
struct NodeInfo {
  std::string name;
  size_t index = 0;
  std::string uid;  // empty without a Node object
  Labels labels;
  std::vector<Taint> taints;
  bool has_soft_taint = false;
  bool refuses_init_sizes = false;
  NodeState state = NodeState::kUnknown;
  ResourceList resources;
  // kubelet fails a pod for good if it has too few. It has none while the plugin is down.
  std::int64_t slots = 0;
  PluginState plugin = PluginState::kUnknown;
  // Set for a short while after the plugin has stopped being ready. Reservations stand meanwhile.
  std::optional<Time> plugin_restarts_until;
  bool serves_claims = true;
  bool resizes = true;  // see NodeStatus
  NodeDevices offer;
  NodeFaults faults;
  std::string project;                // if its GPUs serve only that Project's family
  std::set<std::string> descendants;  // of `project`

  // By every pod and move; more than there is while a nominee waits for its victims.
  NodeUsage requested;
  NodeUsage committed;  // by those from PodState::kAssumed on
  NodeSummary summary;  // of `requested`
  std::vector<const PodInfo*> pods;
  mutable std::optional<LowestRank> lowest_rank;  // a memo of LowestRankOn; reset by each change
};

LowestRank FindLowestRank(const NodeInfo& node);

inline const LowestRank& LowestRankOn(const NodeInfo& node) {
  return node.lowest_rank ? *node.lowest_rank : node.lowest_rank.emplace(FindLowestRank(node));
}

// Whether that namespace's pods may use the node's GPUs.
inline bool Serves(const NodeInfo& node, const std::string& ns) {
  return node.project.empty() || node.project == ns || node.descendants.contains(ns);
}

inline bool IsUp(const NodeInfo& node) { return node.state <= NodeState::kUnschedulable; }

// Nothing for a pod that is not bound.
std::optional<Fault> WhyStuck(const PodInfo& pod);

}  // namespace amvgpu
