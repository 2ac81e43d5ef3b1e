// Asks a GPU's render node, through libdrm.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "model/gpu.h"

namespace amvgpu {

// Relative to /dev.
std::string RenderNode(const Gpu& gpu);
std::vector<std::string> DrmNodes(const Gpu& gpu);  // with the card node, if there is one
inline constexpr const char* kKfdNode = "kfd";

struct DrmFacts {
  bool is_apu = false;
  bool is_virtual_function = false;
  std::string name;
};

// Fails unless the GPU is alive. Wakes a sleeping card, and leaves nothing open.
StatusOr<DrmFacts> ProbeRenderNode(const std::string& dev_root, const Gpu& gpu);

}  // namespace amvgpu
