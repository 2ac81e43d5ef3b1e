// What the node should say in the cluster. Each follows from the current state alone, never from
// what happened, so HAMi's protocol is kept after a refusal, a crash or a restart alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

// The registration annotation to write, if `current` is not right. With no GPU to offer, listed
// cards turn unhealthy: HAMi takes an empty list as no news.
std::optional<std::string> RegistrationToWrite(const Inventory& inventory,
                                               const std::string* current);

// One for each physical card that the driver lists or has lost.
std::vector<CardStatus> DescribeCards(const Inventory& inventory,
                                      const std::map<std::string, CardHealth>& health,
                                      const std::vector<PhysicalCard>& boards,
                                      const std::map<std::string, Progress>& progress);

struct NodeReport {
  Inventory inventory;
  NodeStatus status;
  StringMap labels;
};

// The merge patch that the node needs, if any. It removes only labels that we have set.
std::optional<json::value> NodePatch(const ClusterNode& node, const NodeReport& report);

struct PodReport {
  StringMap annotations;
  StringMap labels;

  bool empty() const { return annotations.empty() && labels.empty(); }
};

// What the pod lacks. `grant` is null if it has none; `layers` say what holds its limits.
PodReport ReportFor(const Pod& pod, const Grant* grant, const std::string& layers,
                    std::int64_t unix_time);

// Whether HAMi's lock is held for a pod of ours whose admission is over. All vendors share the
// lock, so one that names any other pod is left alone.
bool ShouldReleaseLock(const Node& node, const std::vector<Pod>& pods, const Grants& grants);

}  // namespace amvgpu
