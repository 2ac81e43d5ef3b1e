#pragma once

#include <string>

namespace amvgpu::cli {

// kubectl-amvgpu(1), in roff.
std::string Manual();

}  // namespace amvgpu::cli
