// Which workload and queue each pod belongs to.
#pragma once

#include <set>
#include <string>

#include "policy/cluster.h"

namespace amvgpu {

// Puts the tenant in its workload, and charges it. Call whenever its origin or claim has changed.
void Enrol(Cluster& cluster, Tenant& tenant);
void Withdraw(Cluster& cluster, Tenant& tenant);

// Applies changes to the catalog and to nodes. Call before deciding anything.
void Refresh(Cluster& cluster);

// The namespaces in which the webhook must see every pod.
std::set<std::string> GovernedNamespaces(const Cluster& cluster);

// The webhook's part: whether a quota may govern a new pod. An error refuses it.
StatusOr<bool> MayBeGoverned(const Cluster& cluster, const ClusterPod& pod);

}  // namespace amvgpu
