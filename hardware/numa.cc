#include "hardware/numa.h"

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"

namespace amvgpu {

std::set<int> NumaNodes(const std::string& sysfs_root) {
  constexpr std::string_view kPrefix = "node";
  std::set<int> nodes;
  for (const std::string& name : ListFolder(sysfs_root + "/devices/system/node")) {
    if (!name.starts_with(kPrefix)) continue;
    if (const auto number = ParseNumber<int>(name.substr(kPrefix.size()))) nodes.insert(*number);
  }
  return nodes;
}

std::set<int> NumaNodesOfCpus(const std::vector<std::int64_t>& cpus,
                              const std::string& sysfs_root) {
  std::set<int> nodes = NumaNodes(sysfs_root);
  std::erase_if(nodes, [&](int node) {
    return FindIf(cpus, [&](std::int64_t cpu) {
             return Exists(
                 fmt::format("{}/devices/system/node/node{}/cpu{}", sysfs_root, node, cpu));
           }) == nullptr;
  });
  return nodes;
}

}  // namespace amvgpu
