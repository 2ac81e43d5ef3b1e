#pragma once

#include "coordinator/core/shared_scheduler.h"
#include "kube/client.h"

namespace amvgpu {

// Resumes the Jobs and other owners whose time to wait at the gate has come.
Status ReconcileOwners(kube::Client& client, SharedScheduler& scheduler);

}  // namespace amvgpu
