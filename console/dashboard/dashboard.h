// Serves the page, and its three routes: /api/contexts, /api/view and /api/act.
#pragma once

#include "console/dashboard/gate.h"

namespace amvgpu::console {

// `gate` must outlive the server.
StatusOr<std::unique_ptr<http::Server>> StartDashboard(const std::string& address, Gate& gate);

}  // namespace amvgpu::console
