// Whether a bound pod is stuck: one of its GPU containers does not run, and cannot start on its
// card. The scheduler evicts by this rule, and the statuses and `explain` report by it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "api/node_status.h"
#include "model/allocation.h"

namespace amvgpu {

inline constexpr Time kFaultMayPassWithin = 300'000;

struct Fault {
  std::string description;  // such as "card 0000:01:00.0 of node n1 is unhealthy: it is too hot"
  bool lasting = false;     // waiting does not end it
  Time since = 0;           // when this process first saw it
  std::string cause;        // the end of the description, as the plugin has stated it

  Time evict_at() const { return lasting ? since : since + kFaultMayPassWithin; }
};

// What a node's plugin has said of its cards. A cordon, a change of mode and a NodeProblem also
// withdraw a device, but are no fault.
struct NodeFaults {
  std::map<std::string, Fault> by_device;
  // Any other device is gone. Empty while the plugin cannot tell.
  std::vector<std::string> listed;
  Time listed_since = 0;
};

// `status` may be null. A fault that `before` has too keeps its time.
NodeFaults ReadNodeFaults(const std::string& node, const NodeStatus* status,
                          const NodeDevices& offer, const NodeFaults& before = {}, Time now = 0);

// The GPU containers of a pod that kubelet is trying to start.
struct WaitingContainers {
  std::vector<size_t> positions;  // in Pod::containers, and so in its allocations
  bool grant_is_void = false;     // the plugin has lost it, or its devices were renumbered

  bool operator==(const WaitingContainers&) const = default;
};

WaitingContainers WaitingContainersOf(const Pod& pod);

// The fault that justifies the earliest eviction. Nothing if the pod is not stuck.
std::optional<Fault> WhyStuck(const WaitingContainers& waiting, const Allocations& allocations,
                              const NodeFaults& faults);

// Whether a controller makes a new pod once this one is gone.
inline bool IsReplaceable(const Pod& pod) { return pod.has_controller && !pod.is_mirror; }

}  // namespace amvgpu
