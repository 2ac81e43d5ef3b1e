// The answers to kube-scheduler's questions. Each is safe to repeat.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// The API server abandons a Binding after this time, and we read the pod back after twice as long.
inline constexpr Time kBindTimeout = 5000;

struct Filtered {
  std::vector<std::string_view> passed;
  // Only if none passed: for each node asked about, a position in `reasons`.
  std::vector<size_t> refusals;
  std::vector<std::string> reasons;
};

// Passes every node that fits, or just the favourite if no soft rule could outweigh it, which saves
// kube-scheduler a third of its work.
// If no node passes, the pod joins the line, and is woken by a write once room is held for it.
Filtered Filter(Cluster& cluster, const ClusterPod& pod,
                const std::vector<std::string_view>& nodes);

// The favourite of the last Filter, or "". Room is kept there until the bind, so that the pods of a
// burst do not all aim at the last free piece.
std::string Prioritize(const Cluster& cluster, std::string_view uid);

// kube-scheduler's proposal to evict pods for CPU or memory.
struct Proposal {
  std::string node;
  std::vector<std::string> victims;  // UIDs
  std::int64_t broken_budgets = 0;   // PodDisruptionBudgets
};

// The proposal after which the cards fit too, if any. Its cards are then held for the pod.
std::optional<Proposal> Preempt(Cluster& cluster, const ClusterPod& pod,
                                std::vector<Proposal> proposals);

// Books cards for a pod that Filter has seen, and returns its booking annotation. The claim lasts,
// whatever becomes of the Binding, until the pod has been seen bound or has been read back.
StatusOr<std::string> Reserve(Cluster& cluster, std::string_view uid, std::string_view node);

}  // namespace amvgpu
