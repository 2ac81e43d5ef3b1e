// The ioctls of amdgpu's DRM nodes.
#pragma once

#include "sim/driver/state.h"

namespace amvgpu::sim {

// Returns 0 or -errno.
int ServeDrm(Exports& exports, OpenFile& file, const Request& request);

}  // namespace amvgpu::sim
