#pragma once

#include "api/cluster_objects.h"

namespace amvgpu::console {

// A sentence each on a running pod's resize, its burst, its idleness and its move, as far as it has
// them.
std::vector<std::string> DescribeElasticity(const ClusterPod& pod);

}  // namespace amvgpu::console
