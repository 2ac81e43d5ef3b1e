// Finds GPUs and partitions in sysfs. Needs no device node and no GPU library.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "model/gpu.h"

namespace amvgpu {

struct Discovery {
  std::vector<Gpu> gpus;  // by PCI address, then partition
  std::vector<std::string> problems;
};

// A GPU that cannot be read is left out and named under `problems`.
StatusOr<Discovery> DiscoverGpus(const std::string& sysfs_root);

}  // namespace amvgpu
