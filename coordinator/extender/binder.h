// The extender's bind verb: one write, a Binding that carries the booking. A pod's claims
// are allocated just before.
#pragma once

#include "coordinator/claims/claim_store.h"
#include "coordinator/core/leadership.h"
#include "coordinator/core/plugin_probe.h"
#include "http/server.h"

namespace amvgpu {

// The arguments must outlive the route.
http::Route BindRoute(kube::Client& client, SharedScheduler& scheduler, const ClaimStore& claims,
                      PluginProbe& plugins, const Leadership& leadership);

}  // namespace amvgpu
