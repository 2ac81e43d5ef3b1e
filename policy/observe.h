// Brings the snapshot up to date with pods and with the passing of time.
#pragma once

#include "policy/cluster.h"

namespace amvgpu {

// An older version than the one known is ignored. Returns null for a pod that is none of our
// business, or no longer.
Tenant* ObservePod(Cluster& cluster, const ClusterPod& pod);
void ForgetPod(Cluster& cluster, std::string_view uid);

// Call when everything has been listed afresh.
void StartLeading(Cluster& cluster);

// Ends what has timed out. Call about once a second while leading.
void Tick(Cluster& cluster);

// Frees the memory of what nothing refers to. Call now and then.
void Sweep(Cluster& cluster);

}  // namespace amvgpu
