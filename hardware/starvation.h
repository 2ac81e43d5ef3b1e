// Whether the node is so short of CPU or memory that a late answer says nothing of a GPU.
#pragma once

#include <string>
#include <string_view>

namespace amvgpu {

// From the texts of /proc/loadavg and /proc/pressure/memory, either of which may be empty. A node
// that is merely busy is not starved.
bool ShowsStarvation(std::string_view load, std::string_view memory_pressure, long cpus);

bool IsNodeStarved();

}  // namespace amvgpu
