// The verbs of kube-scheduler's extender protocol that the scheduler alone answers.
#pragma once

#include <vector>

#include "coordinator/core/shared_scheduler.h"
#include "http/server.h"

namespace amvgpu {

// /filter, /prioritize and /preempt. `scheduler` must outlive the routes.
std::vector<http::Route> ExtenderRoutes(SharedScheduler& scheduler);

}  // namespace amvgpu
