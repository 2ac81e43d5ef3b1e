// Brings the snapshot up to date with pods.
#pragma once

#include "policy/cluster.h"

namespace amvgpu {

// An older version than the one known is ignored. Returns null for a pod that is none of our
// business, or no longer.
PodInfo* ObservePod(Cluster& cluster, const ClusterPod& pod);
void ForgetPod(Cluster& cluster, std::string_view uid);

}  // namespace amvgpu
