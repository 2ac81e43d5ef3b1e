// Whether and where a pod fits.
#pragma once

#include <optional>
#include <string>

#include "scheduler/cache/simulation.h"

namespace amvgpu {

// One pod's search for a node.
struct Search {
  const PodRequirements& requirements;
  ResourceQuotaLimit quota_left;
  // If set, kube-scheduler has found these nodes fit apart from GPUs, and no others.
  const std::vector<bool>* offered = nullptr;
  const std::string* ns = nullptr;  // if set, other projects' nodes are ruled out
};

Search SearchFor(const Simulation& simulation, const PodInfo& pod);

// Each gives the reason why the node cannot take the pod, or nothing if it can. The first asks only
// what no eviction could change, and the last asks everything.
std::optional<FitError> WhyNodeIsRuledOut(const Search& search, const NodeInfo& node);
std::optional<FitError> WhyNoDevices(const Search& search, const NodeInfo& node,
                                     const NodeUsage& usage);
std::optional<FitError> WhyNoRoom(const Search& search, const NodeInfo& node,
                                  const NodeUsage& usage);
std::optional<FitError> WhyNoFit(const Search& search, const NodeInfo& node,
                                 const Simulation& simulation);

// The names of what the node lacks for `wanted`, apart from devices.
std::vector<const char*> ShortagesOn(const NodeInfo& node, const NodeUsage& usage,
                                     const ResourceList& wanted);

// Whether the pod's node policy likes `a` better.
bool Prefers(const Simulation& simulation, const PodRequirements& requirements, const NodeInfo& a,
             const NodeInfo& b);

// The preferred node of those where it fits, or null.
const NodeInfo* BestNode(const Simulation& simulation, const Search& search);

// The devices that it gets on a node that WhyNoDevices accepts.
Allocations AllocateOn(const Simulation& simulation, const Search& search, const NodeInfo& node);

// The same, and adds the pod to the simulation. `quota_left` shrinks by what it takes.
Allocations PlaceIn(Simulation& simulation, const Search& search, const NodeInfo& node,
                    ResourceQuotaLimit& quota_left);

// Whether a pod's reservation can be served now, beside the room that is committed already.
bool ReservationIsSound(const PodInfo& pod);

}  // namespace amvgpu
