#include "sim/driver/caller.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstring>

#include "sim/system.h"

namespace amvgpu::sim {

pid_t Caller::process() const {
  const std::string status = ReadText(fmt::format("/proc/{}/status", thread_));
  const size_t line = status.find("\nTgid:");
  return line == std::string::npos ? thread_
                                   : std::stoi(status.substr(line + std::strlen("\nTgid:")));
}

std::optional<struct stat> Caller::FileOf(int fd) const {
  struct stat file{};
  if (stat(fmt::format("/proc/{}/fd/{}", thread_, fd).c_str(), &file) != 0) return std::nullopt;
  return file;
}

int Caller::Give(int fd, bool close_on_exec, int number) const {
  seccomp_notif_addfd gift{.id = call_,
                           .flags = number < 0 ? 0 : static_cast<__u32>(SECCOMP_ADDFD_FLAG_SETFD),
                           .srcfd = static_cast<__u32>(fd),
                           .newfd = number < 0 ? 0 : static_cast<__u32>(number),
                           .newfd_flags = close_on_exec ? static_cast<__u32>(O_CLOEXEC) : 0};
  const int given = ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
  // EBADF means that the number is past the caller's limit of descriptors.
  if (given < 0) return errno == EBADF && number >= 0 ? -EMFILE : -errno;
  return given;
}

bool Caller::IsWaiting() const {
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_) == 0;
}

void Caller::Answer(long result) const {
  seccomp_notif_resp response{.id = call_,
                              .val = result < 0 ? 0 : result,
                              .error = result < 0 ? static_cast<int>(result) : 0};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void Caller::LeaveToKernel() const {
  seccomp_notif_resp response{.id = call_, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace amvgpu::sim
