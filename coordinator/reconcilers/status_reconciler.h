#pragma once

#include "coordinator/core/shared_scheduler.h"
#include "kube/client.h"

namespace amvgpu {

// Writes the statuses of Projects, ClusterQueues and LocalQueues, a few at a time and in turns.
class StatusReconciler {
 public:
  Status Reconcile(kube::Client& client, SharedScheduler& scheduler);

 private:
  size_t next_ = 0;
  Deadline due_;
};

}  // namespace amvgpu
