// The extender's bind verb: one write, a Binding that carries the booking.
#pragma once

#include "coordinator/core/leadership.h"
#include "http/server.h"

namespace amvgpu {

// The arguments must outlive the route.
http::Route BindRoute(kube::Client& client, SharedScheduler& scheduler,
                      const Leadership& leadership);

}  // namespace amvgpu
