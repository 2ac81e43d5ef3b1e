#include "base/installation.h"

#include "base/files.h"

namespace amvgpu {

std::string InstalledFile(const char* name) {
  static const std::string prefix = FolderOf(FolderOf(RealPath("/proc/self/exe")));
  return prefix + "/lib/" + name;
}

}  // namespace amvgpu
