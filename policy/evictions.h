// Marks workloads for eviction. writes.h has them carried out.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

inline constexpr const char* kStartTimeout = "PodsReadyTimeout";

// Such as "team/pod" or "Job team/train".
std::string NameOf(const Workload& workload);
// What stays the same when its pods are made anew.
ObjectKey IdentityOf(const Workload& workload);

// Returns the pods that must stop. A victim that only has holds just loses them.
std::vector<std::string> Displace(Cluster& cluster, const std::vector<Workload*>& victims,
                                  const std::function<Condition(const Workload&)>& why);

// For no pre-emptor, so it need not wait for one's hold.
void EvictNow(Cluster& cluster, Workload& workload, const Condition& why);

// Lets a marked pod's eviction be carried out.
void OrderEviction(Cluster& cluster, PodInfo& victim);

// Evicts a pod whose suspended owner does not stop it, and unmarks one that never left.
void ReviewEviction(Cluster& cluster, PodInfo& tenant);

}  // namespace amvgpu
