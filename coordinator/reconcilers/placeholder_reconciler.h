#pragma once

#include "coordinator/core/shared_scheduler.h"
#include "kube/client.h"

namespace amvgpu {

// Keeps one placeholder pod in amvgpu's namespace for each node that waiting pods need.
class PlaceholderReconciler {
 public:
  // The placeholders belong to `own_pod`, if it has a name, so that they go with the coordinator.
  explicit PlaceholderReconciler(PodName own_pod) : own_pod_(std::move(own_pod)) {}

  Status Reconcile(kube::Client& client, SharedScheduler& scheduler);

 private:
  StatusOr<json::array> Owners(kube::Client& client);
  Status Create(kube::Client& client, const std::string& name, const json::object& spec);

  const PodName own_pod_;
  std::string own_uid_;
  Deadline due_;
};

}  // namespace amvgpu
