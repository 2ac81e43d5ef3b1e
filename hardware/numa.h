#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace amvgpu {

// The NUMA nodes that sysfs lists; none on a kernel without NUMA.
std::set<int> NumaNodes(const std::string& sysfs_root);
std::set<int> NumaNodesOfCpus(const std::vector<std::int64_t>& cpus, const std::string& sysfs_root);

}  // namespace amvgpu
