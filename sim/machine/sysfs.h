// What the amdgpu driver shows under /sys.
#pragma once

#include <string>

#include "sim/machine/machine.h"

namespace amvgpu::sim {

inline constexpr const char* kKfdFolder = "/sys/devices/virtual/kfd/kfd";

void PublishSysfs(const Machine& machine);
// Only KFD's topology, without the lost cards.
void PublishTopology(const Machine& machine);

}  // namespace amvgpu::sim
