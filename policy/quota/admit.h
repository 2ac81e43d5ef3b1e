// Admission under a queue: quota and a real place for every pod, or nothing.
#pragma once

#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// `pods` are waiting pods of one workload that has an active queue.
bool WouldBorrow(Cluster& cluster, const std::vector<PodInfo*>& pods);

// Gives each a hold, or says why not.
std::optional<Explanation> AdmitUnderQuota(Cluster& cluster, const std::vector<PodInfo*>& pods);

}  // namespace amvgpu
