#pragma once

#include <sys/types.h>

#include "sim/system.h"

namespace amvgpu::sim {

// The errno with which the kernel would refuse `thread` this device node, or 0. The node's mode,
// the thread's user and groups, and its device cgroup all count.
int WhyMayNotOpen(pid_t thread, const Fd& node);

}  // namespace amvgpu::sim
