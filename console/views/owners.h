// Workloads as people think of them: all pods below one top owner, of whatever kind.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

OwnerView ReadOwnerView(const std::string& kind, const json::value& object);

// The object and its owners, as far as they are known. The top one comes last.
std::vector<ObjectKey> ChainOf(const ClusterView& cluster, ObjectKey key);
std::vector<ObjectKey> ChainOf(const ClusterView& cluster, const PodView& pod);

struct OwnedPods {
  std::vector<const PodView*> pods;
  // Those that make pods and lack some, because they are suspended or refused.
  std::vector<ObjectKey> without_pods;
};

// By top owner: what asks for GPUs or is under a quota. An empty `ns` stands for all.
std::map<ObjectKey, OwnedPods> GroupByTopOwner(const ClusterView& cluster, const std::string& ns);

// The owners of those workloads that are not of a followed kind, each with its API version.
std::map<ObjectKey, std::string> FurtherOwnersIn(const ClusterView& cluster, const std::string& ns);

// The owner, and all owners below it.
std::vector<ObjectKey> FamilyOf(const ClusterView& cluster, const ObjectKey& owner);

// The key of an owner whose kind was typed as kubectl takes it, such as "aimservices".
std::optional<ObjectKey> FindTypedOwner(const ClusterView& cluster, const ObjectKey& typed);

// Empty unless the API server refuses its pods.
std::string RefusalOf(const ClusterView& cluster, const ObjectKey& owner);

inline constexpr std::array kFollowedOwnerKinds = {"Deployment", "StatefulSet", "Job"};

}  // namespace amvgpu::console
