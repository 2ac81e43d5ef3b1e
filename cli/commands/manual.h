#pragma once

#include <string>

namespace amvgpu::console {

// kubectl-amvgpu(1), in roff.
std::string Manual();

}  // namespace amvgpu::console
