#pragma once

#include "base/status.h"

namespace amvgpu {

// Runs `program`, the plugin, and starts it again at once when it crashes. Meanwhile it holds the
// plugin's connections to kubelet, which would otherwise reject for good each pod that it admits.
// SIGTERM and SIGINT are passed on. Returns the plugin's exit status, as a shell would give it.
// Call it before any thread has started.
StatusOr<int> Supervise(const char* program, char** arguments);

}  // namespace amvgpu
