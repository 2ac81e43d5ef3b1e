// The container's slice, as the plugin and KFD's topology describe it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace probe {

struct Slice {
  std::uint32_t gpu_id = 0;
  int render_minor = 0;
  std::vector<int> cus;  // empty if it has no mask
  std::string node;      // its folder in the topology

  // Of the topology's node; 0 if it has none of this name.
  std::uint64_t Property(const std::string& name) const;
  size_t CusPerWgp() const { return Property("gfx_target_version") >= 100000 ? 2 : 1; }
};

// The first GPU of the limits file. Throws an Obstacle.
Slice ReadSlice();

// Empty if the file cannot be read.
std::string ReadText(const std::string& path);

// The number after the first word `name` in `text`; 0 if there is none.
std::uint64_t NumberAfter(const std::string& text, const std::string& name);

}  // namespace probe
