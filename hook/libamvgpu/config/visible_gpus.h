// The GPUs in the order in which the ROCm runtime numbers them.
#pragma once

#include <cstdint>

#include "hook/libamvgpu/formats.h"

namespace amvgpu::hook {

struct VisibleGpus {
  struct Gpu {
    std::uint64_t id;
    std::uint64_t render_minor;
    std::uint64_t unique_id;
    std::uint64_t xccs;
  };
  Gpu list[kMaxGpus];
  int count = 0;
};

// KFD's GPUs whose render nodes may be opened, filtered and ordered by ROCR_VISIBLE_DEVICES.
VisibleGpus FindVisibleGpus();

}  // namespace amvgpu::hook
