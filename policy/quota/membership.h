// Keeps each pod in the workload and the queue of its standing.
#pragma once

#include "policy/cluster.h"

namespace amvgpu {

// Puts the tenant in its workload, and charges it. Call whenever its origin or claim has changed.
void Enrol(Cluster& cluster, PodInfo& tenant);
void Withdraw(Cluster& cluster, PodInfo& tenant);

// Applies changes to the catalog and to nodes. Call before deciding anything.
void Refresh(Cluster& cluster);

}  // namespace amvgpu
