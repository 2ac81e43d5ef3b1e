#include "console/views/age.h"

#include <fmt/core.h>

#include <algorithm>

namespace amvgpu::console {

std::string FormatAge(std::int64_t milliseconds) {
  const std::int64_t seconds = std::max<std::int64_t>(0, milliseconds / 1000);
  for (const auto& [unit, letter] : {std::pair(86'400, 'd'), {3600, 'h'}, {60, 'm'}}) {
    if (seconds >= 2 * unit) return fmt::format("{}{}", seconds / unit, letter);
  }
  return fmt::format("{}s", seconds);
}

}  // namespace amvgpu::console
