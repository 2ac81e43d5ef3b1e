#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu {

// Where SELinux is on, gives these files the type that every container may use. The runtime does
// not relabel a device plugin's mounts, and the loader skips a preloaded library that it may not
// read, so the container would run with no limit. Fails only where SELinux enforces.
Status LabelForContainers(const std::vector<std::string>& files, const std::string& sysfs_root);

}  // namespace amvgpu
