// What /proc and sysfs say about the driver's clients, at the moment when someone looks.
#pragma once

#include <optional>
#include <string>

#include "sim/driver/driver.h"

namespace amvgpu::sim {

// The open device that `path` leads to, if that is /proc/PID/fd/FD; else null.
const OpenFile* FileBehindLink(Driver& driver, const Caller& caller, int folder,
                               const std::string& path);

// For a trapped open for reading, of `path` below the caller's descriptor `folder`. Returns the
// new descriptor or -errno for /proc/PID/fdinfo/FD of a DRM file, and else nothing. If the file is
// one of the driver's counters, it is brought up to date first.
std::optional<long> OpenReport(Driver& driver, const Caller& caller, int folder,
                               const std::string& path, bool close_on_exec);

}  // namespace amvgpu::sim
