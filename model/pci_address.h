#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace amvgpu {

// As the kernel writes it, "0000:83:00.0"; the text may lack the domain, and have any case.
std::optional<std::string> ParsePciAddress(std::string_view text);

}  // namespace amvgpu
