#pragma once

#include <memory>

#include "sim/driver/driver.h"
#include "sim/machine/fuse_mount.h"

namespace amvgpu::sim {

// Makes current_compute_partition and current_memory_partition take writes as the kernel's do.
// Without FUSE it makes them read-only, and returns null.
std::unique_ptr<FuseMount> MountModeFiles(Machine& machine, Driver& driver);

}  // namespace amvgpu::sim
