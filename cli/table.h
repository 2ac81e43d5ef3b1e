#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace amvgpu::cli {

// Control characters become "?", so that no object can steer the terminal.
std::string Printable(std::string_view text);

// Columns as kubectl aligns them.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows);

}  // namespace amvgpu::cli
