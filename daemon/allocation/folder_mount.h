#pragma once

#include <string>

namespace amvgpu {

// Notices when a folder that is mounted into this container is no longer the node's folder of the
// same path. A bind mount follows the folder itself, also after that is deleted or moved, whereas
// the runtime mounts pods' files by path. Thread-safe.
class FolderMount {
 public:
  explicit FolderMount(std::string path, std::string proc_root = "/proc");

  // Never true of a folder that is no mount point.
  bool IsDetached() const;

 private:
  std::string ReadSource() const;
  std::string OnNode() const { return proc_root_ + "/1/root" + path_; }

  const std::string path_;
  const std::string proc_root_;
  const std::string source_;  // where it was in its file system at first; empty if it is no mount
  const bool sees_node_;      // process 1 had the same folder at first
};

}  // namespace amvgpu
