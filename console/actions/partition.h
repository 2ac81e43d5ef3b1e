// Declares a node's modes, and follows the plugin as it applies them.
#pragma once

#include "api/partition_declarations.h"
#include "console/live/session.h"

namespace amvgpu::console {

struct PartitionOrder {
  std::string node;
  std::vector<std::string> cards;  // none means all
  Profile profile;                 // empty withdraws the declaration
};

struct PartitionPreview {
  struct Step {
    PhysicalCard board;
    Progress progress;
    std::vector<PodName> pods;
  };

  bool sees_holders = false;
  Declaration declaration;  // for the node's annotation
  std::vector<Step> steps;  // of the cards that the order names
};

// By the plugin's own rules. It changes nothing.
StatusOr<PartitionPreview> PreviewPartition(const ClusterView& cluster,
                                            const PartitionOrder& order);

Status DeclarePartition(Session& session, const PartitionOrder& order);

struct PartitionWait {
  Deadline deadline;
  bool evicts = false;
  std::function<void(const std::string&)> tell;
};

// Returns the phases at which the cards have come to rest. The session must be kept current.
StatusOr<std::vector<Progress::Phase>> FollowPartition(Session& session,
                                                       const PartitionOrder& order,
                                                       const PartitionPreview& preview,
                                                       const PartitionWait& wait);

}  // namespace amvgpu::console
