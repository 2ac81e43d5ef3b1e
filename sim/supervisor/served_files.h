#pragma once

#include <memory>

#include "sim/driver/driver.h"
#include "sim/machine/fuse_mount.h"

namespace amvgpu::sim {

// Makes the partition modes, the power settings and a sleeping card's sensors behave as the
// kernel's do. Without FUSE it makes them plain read-only files, and returns null.
std::unique_ptr<FuseMount> MountServedFiles(Machine& machine, Driver& driver);

}  // namespace amvgpu::sim
