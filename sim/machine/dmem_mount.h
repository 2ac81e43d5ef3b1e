#pragma once

#include <memory>

#include "sim/machine/dmem.h"
#include "sim/machine/fuse_mount.h"

namespace amvgpu::sim {

inline constexpr const char* kDmemMountPoint = "/sys/fs/dmem-cgroup";

// Shows the real cgroups as a v2 tree that has the dmem controller.
std::unique_ptr<FuseMount> MountDmem(Dmem& dmem);

}  // namespace amvgpu::sim
