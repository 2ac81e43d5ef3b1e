// Whether and where a pod fits.
#pragma once

#include <optional>
#include <string>

#include "scheduler/cache/simulation.h"

namespace amvgpu {

// Whether devices that are in use go before idle ones, whatever the cluster's default policies say.
enum class Packing : std::uint8_t { kNone, kWithinNode, kAcrossNodes };

// One pod's search for a node.
struct Search {
  const PodRequirements& requirements;
  ResourceQuotaLimit quota_left;
  // If set, kube-scheduler has found these nodes fit apart from GPUs, and no others.
  const std::vector<bool>* offered = nullptr;
  const std::string* ns = nullptr;  // if set, other projects' nodes are ruled out
  std::vector<const NodeTerms*> volumes;
  Packing packing = Packing::kNone;
};

// `requirements` are the pod's own, or those that its queue has confined.
Search SearchFor(const Simulation& simulation, const PodInfo& pod,
                 const PodRequirements& requirements);

// Each gives the reason why the node cannot take the pod, or nothing if it can. The first asks only
// what no eviction could change, and the last asks everything.
std::optional<FitError> WhyNodeIsRuledOut(const Search& search, const NodeInfo& node);
std::optional<FitError> WhyNoDevices(const Search& search, const NodeInfo& node,
                                     const NodeUsage& usage);
std::optional<FitError> WhyNoRoom(const Search& search, const NodeInfo& node,
                                  const NodeUsage& usage);
std::optional<FitError> WhyNoFit(const Search& search, const NodeInfo& node,
                                 const Simulation& simulation);

// For a pod that has its room on the node, just before it is bound. kubelet fails a pod for good
// that arrives while the plugin is away.
std::optional<FitError> WhyNotBindNow(const NodeInfo& node, const PodRequirements& requirements);

// The names of what the node lacks for `wanted`, apart from devices.
std::vector<const char*> ShortagesOn(const NodeInfo& node, const NodeUsage& usage,
                                     const ResourceList& wanted);

// The devices that it gets on a node that WhyNoDevices accepts.
Allocations AllocateOn(const Simulation& simulation, const Search& search, const NodeInfo& node);

// The same, and adds the pod to the simulation. `quota_left` shrinks by what it takes.
Allocations PlaceIn(Simulation& simulation, const Search& search, const NodeInfo& node,
                    ResourceQuotaLimit& quota_left);

// Whether a pod's reservation can be served now, beside the room that is committed already.
// It outlasts a short restart of the node's plugin.
bool ReservationIsSound(const PodInfo& pod);

}  // namespace amvgpu
