#pragma once

#include <functional>

#include "base/status.h"
#include "coordinator/options.h"

namespace amvgpu {

// Serves the webhook and the extender until `wait` returns.
Status RunCoordinator(CoordinatorOptions options, const std::function<void()>& wait);

}  // namespace amvgpu
