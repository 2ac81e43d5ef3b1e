#include "daemon/allocation/selinux.h"

#include <sys/xattr.h>

#include "base/files.h"

namespace amvgpu {

Status LabelForContainers(const std::vector<std::string>& files, const std::string& sysfs_root) {
  constexpr std::string_view kLabel = "system_u:object_r:container_file_t:s0";
  const std::optional<std::int64_t> enforces = ReadNumber(sysfs_root + "/fs/selinux/enforce");
  if (!enforces) return OkStatus();
  for (const std::string& file : files) {
    // With its final zero, as libselinux writes it.
    if (setxattr(file.c_str(), "security.selinux", kLabel.begin(), kLabel.size() + 1, 0) != 0 &&
        *enforces != 0) {
      return Unavailable(
          "SELinux would keep the container from loading the hook: {}; put dp.stateDir on a "
          "file system with labels",
          Message(SystemError("label", file)));
    }
  }
  return OkStatus();
}

}  // namespace amvgpu
