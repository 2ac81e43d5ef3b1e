#pragma once

#include <string>
#include <vector>

namespace amvgpu::cdi {

// Reads a container's OCI state from the descriptor `input`, and writes `lines` to the dmem.max of
// its cgroup. Returns what went wrong, or "".
std::string CapContainer(int input, const std::string& cgroup_root,
                         const std::vector<std::string>& lines);

}  // namespace amvgpu::cdi
