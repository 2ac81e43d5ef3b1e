#pragma once

#include <functional>

#include "base/status.h"
#include "daemon/options.h"

namespace amvgpu {

// Serves this node's GPUs until `wait` returns. Stopping leaves running pods as they are.
Status RunPlugin(const PluginOptions& options, const std::function<void()>& wait);

}  // namespace amvgpu
