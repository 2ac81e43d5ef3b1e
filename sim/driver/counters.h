// What the driver reports about each of its clients.
#pragma once

#include <string>

#include "sim/driver/state.h"

namespace amvgpu::sim {

// The process's folder in KFD's part of sysfs.
std::string CountersFolder(const Process& process);
// Writes those of its files that have changed.
void PublishCounters(Machine& machine, Process& process);

// The lines that amdgpu adds to /proc/PID/fdinfo/FD of a DRM file.
std::string DescribeClient(const Kernel& kernel, const OpenFile& file, const ProcessMap& processes);

}  // namespace amvgpu::sim
