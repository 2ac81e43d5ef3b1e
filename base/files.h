// Files and folders, with errors that name the path.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace amvgpu {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// The current errno as "cannot <action> <path>: <reason>". ENOENT gives kNotFound.
Status SystemError(std::string_view action, std::string_view path);

// Tells whether, since its creation, SystemError or ListFolder on this thread has met a lack of
// file descriptors or memory. What was read meanwhile may then have gaps that are not real.
class ShortageWatch {
 public:
  ShortageWatch();
  bool happened() const;

 private:
  std::uint64_t before_;
};

inline constexpr size_t kDefaultFileLimit = 1 << 20;

// Refuses a file longer than `limit` bytes.
StatusOr<std::string> ReadFile(const std::string& path, size_t limit = kDefaultFileLimit);
StatusOr<std::string> ReadAll(const Descriptor& file, std::string_view name, size_t limit);

// One-value files such as sysfs has: the trimmed text, or nothing if it cannot be read.
std::optional<std::string> ReadValue(const std::string& path);
// The same for a decimal number, or a hexadecimal one after "0x".
std::optional<std::int64_t> ReadNumber(const std::string& path);

// Readers see the old file or the new one, never a mix, even if this process is killed. One that
// has the old file open keeps it. Does nothing if the file already has this content.
Status ReplaceFile(const std::string& path, std::string_view content, mode_t mode = 0644);

// Makes a file or folder, and its name, survive a power cut. This can take seconds on a busy disk.
Status SyncToDisk(const std::string& path);

// Sorted names; none if the folder cannot be read.
std::vector<std::string> ListFolder(const std::string& path);

bool Exists(const std::string& path);
bool IsSameFile(const std::string& a, const std::string& b);
Status MakeFolders(const std::string& path);
Status RemoveTree(const std::string& path);

// `path` with its links resolved, or "" if it leads nowhere.
std::string RealPath(const std::string& path);
std::string BaseName(std::string_view path);
std::string FolderOf(std::string_view path);

}  // namespace amvgpu
