// The seccomp filter that hands a GPU client's system calls to the simulator.
#pragma once

#include "sim/system.h"

namespace amvgpu::sim {

// Device descriptors get numbers in this range, so that fstat and fcntl need trapping only there.
inline constexpr int kFirstDeviceFd = 900;
inline constexpr int kEndOfDeviceFds = 1024;

// Applies to this thread and all that it starts. Returns the descriptor on which calls arrive.
Fd InstallFilter();

}  // namespace amvgpu::sim
