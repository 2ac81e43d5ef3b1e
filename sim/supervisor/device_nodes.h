// Makes nodes that have no driver behave like /dev/kfd and /dev/dri/*.
#pragma once

#include <linux/seccomp.h>

#include <optional>

#include "sim/driver/driver.h"

namespace amvgpu::sim {

// For a trapped open, stat, dup or fcntl: its result or -errno, or nothing if it is not about a
// GPU.
std::optional<long> ServeFileCall(Driver& driver, const Caller& caller, const seccomp_data& call);

}  // namespace amvgpu::sim
