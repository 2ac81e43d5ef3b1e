#pragma once

#include "coordinator/core/shared_scheduler.h"
#include "kube/client.h"

namespace amvgpu {

// Stores the queues' past use now and then, so that the next leader can go on from it.
class PastUseReconciler {
 public:
  Status Reconcile(kube::Client& client, SharedScheduler& scheduler);

 private:
  Deadline due_;
};

}  // namespace amvgpu
