// Which queue and gang the catalog gives a pod.
#pragma once

#include <set>
#include <string>

#include "policy/cluster.h"

namespace amvgpu {

QueueAssignment AssignQueue(const Cluster& cluster, const PodInfo& tenant);

// The namespaces in which the webhook must see every pod.
std::set<std::string> GovernedNamespaces(const Cluster& cluster);

// The webhook's part: whether a quota may govern a new pod. An error refuses it.
StatusOr<bool> MayBeGoverned(const Cluster& cluster, const ClusterPod& pod);

}  // namespace amvgpu
