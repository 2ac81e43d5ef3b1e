// The page's files, which are part of the program.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace amvgpu::console {

struct Asset {
  std::string path;
  const char* type;
  std::string_view content;
};

const std::vector<Asset>& Assets();

}  // namespace amvgpu::console
