#pragma once

#include <string>

#include "api/pod.h"
#include "daemon/allocation/setup.h"

namespace amvgpu {

// Device nodes keep their owner and mode in a container, and ROCm only says "no device" when it may
// not open one. Returns what a non-root container must add to its spec, or "".
std::string AdviseOnGroups(const Container& container, const Devices& devices,
                           const std::string& dev_root);

// The groups of the nodes that not everyone may open.
std::vector<std::int64_t> GroupsThatMayOpen(const Devices& devices, const std::string& dev_root);

}  // namespace amvgpu
