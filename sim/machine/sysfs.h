// What the amdgpu driver shows under /sys.
#pragma once

#include <string>

#include "sim/machine/machine.h"

namespace amvgpu::sim {

inline constexpr const char* kKfdFolder = "/sys/devices/virtual/kfd/kfd";

// Writes everything, and again after a fault. Lost cards leave the KFD topology.
void PublishSysfs(const Machine& machine);

// Writes only the cards' memory counters.
void PublishMemoryUse(const Machine& machine);

}  // namespace amvgpu::sim
