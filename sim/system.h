// The simulator's own small layer over system calls: it shares no code with what it tests.
#pragma once

#include <fmt/format.h>
#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace amvgpu::sim {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Returns `result`, or throws std::system_error with errno if it is negative.
int Check(long result, const std::string& action);

using FileId = std::pair<dev_t, ino_t>;

// Never asks a FUSE server, which may be this process.
std::optional<FileId> IdentifyFile(const std::string& path);

// "" if the file cannot be read.
std::string ReadText(const std::string& path);

// For files under /sys: a reader sees the old text or the new. Creates the folders above `path`.
void WriteText(const std::string& path, std::string_view text);

// The same for a number that containers mount over. The file stays the same one, as in sysfs,
// because replacing it would detach those mounts.
void WriteInPlace(const std::string& path, std::uint64_t number);

template <typename Value>
void WriteValue(const std::string& path, const Value& value) {
  WriteText(path, fmt::format("{}\n", value));
}

// Replaces a link that is there, and creates the folders above `path`.
void MakeLink(const std::string& path, const std::string& target);

}  // namespace amvgpu::sim
