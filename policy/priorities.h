// Admission of a pod that no queue governs: onto free room, or at the cost of lower priorities.
#pragma once

#include <optional>

#include "policy/cluster.h"

namespace amvgpu {

// Gives it a hold, or says why not.
std::optional<Explanation> AdmitByPriority(Cluster& cluster, PodInfo& tenant);

// A pre-emptor need not wait for slow victims when room has appeared elsewhere.
void MoveToFreeRoom(Cluster& cluster, PodInfo& tenant);

}  // namespace amvgpu
