#include "daemon/allocation/node_access.h"

#include <sys/stat.h>

#include "base/collections.h"
#include "base/text.h"
#include "hardware/drm.h"

namespace amvgpu {

std::vector<std::int64_t> GroupsThatMayOpen(const Devices& devices, const std::string& dev_root) {
  std::vector<std::string> nodes = {kKfdNode};
  for (const OfferedDevice* device : devices) nodes.push_back(RenderNode(device->gpu));
  std::vector<std::int64_t> groups;
  for (const std::string& node : nodes) {
    struct stat file{};
    if (stat(fmt::format("{}/{}", dev_root, node).c_str(), &file) != 0 ||
        (file.st_mode & S_IRWXO) >= (S_IROTH | S_IWOTH))
      continue;
    if (!Contains(groups, std::int64_t{file.st_gid})) groups.push_back(file.st_gid);
  }
  return groups;
}

std::string AdviseOnGroups(const Container& container, const Devices& devices,
                           const std::string& dev_root) {
  if (!container.non_root) return "";
  std::vector<std::string> missing;
  for (const std::int64_t group : GroupsThatMayOpen(devices, dev_root)) {
    if (!Contains(container.groups, group)) missing.push_back(std::to_string(group));
  }
  if (missing.empty()) return "";
  return fmt::format(
      "container {} is not root, and on this node only group {} may open the GPU; unless its image "
      "gives it "
      "that group, set securityContext.supplementalGroups: [{}]",
      container.name, Join(missing, " and "), Join(missing, ", "));
}

}  // namespace amvgpu
