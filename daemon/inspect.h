#pragma once

#include "base/status.h"
#include "daemon/options.h"

namespace amvgpu {

// Prints what the plugin would register. It judges health by sysfs alone.
Status Inspect(const PluginOptions& options, bool as_json);

}  // namespace amvgpu
