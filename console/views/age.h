#pragma once

#include <cstdint>
#include <string>

namespace amvgpu::console {

// Such as "45s", "12m", "5h" and "3d".
std::string FormatAge(std::int64_t milliseconds);

}  // namespace amvgpu::console
