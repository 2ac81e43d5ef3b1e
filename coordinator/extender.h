// kube-scheduler's extender protocol.
#pragma once

#include <vector>

#include "coordinator/leadership.h"
#include "http/server.h"

namespace amvgpu {

// /filter, /prioritize, /preempt and /bind. The arguments must outlive the routes.
std::vector<http::Route> ExtenderRoutes(kube::Client& client, SharedCluster& cluster,
                                        const Leadership& leadership);

}  // namespace amvgpu
