// Writes that succeed whatever has taken a file's place. The container runtime,
// for one, creates a folder where the source of a mount is missing.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <string_view>

#include "base/status.h"

namespace amvgpu {

// Unlike reading, it cannot block on a named pipe.
bool IsRegularFile(const std::string& path);
// Fails with kNotFound for anything but a regular file.
StatusOr<std::string> ReadRegularFile(const std::string& path);

// Removes what is at `path`, unless it is a regular file.
Status MakeWayForFile(const std::string& path);

// Each changes nothing that is already right, so it succeeds on a read-only disk.
Status EnsureMode(const std::string& path, mode_t mode);
Status EnsureFolder(const std::string& path, mode_t mode);
Status EnsureFile(const std::string& path, std::string_view content, mode_t mode = 0644);

// For a file that exists. It stays the same file, so whoever has it mounted sees the new content.
Status Overwrite(const std::string& path, std::string_view content);

// An empty file of `size` bytes in place of the old one. Its blocks are taken now: on a full disk,
// the first write to a mapped hole would kill the process.
Status CreateAllocatedFile(const std::string& path, off_t size, mode_t mode);

// Copies in memory of files that cannot be computed again, such as an older release's hook.
// Not thread-safe.
class FileCopies {
 public:
  Status Write(const std::string& path, std::string_view content, mode_t mode);

  // Writes the copy back if the file is missing or cut short, and returns whether it did. Any other
  // content is the other plugin instance's, and becomes the copy. A file that exists stays the same
  // file.
  StatusOr<bool> Restore(const std::string& path, mode_t mode);

  // Drops the copies of `path`, or of the files in that folder.
  void Forget(const std::string& path);

 private:
  std::map<std::string, std::string> contents_;  // by path
};

}  // namespace amvgpu
