#include "sim/supervisor/device_nodes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <string>

#include "sim/machine/sandbox.h"
#include "sim/supervisor/filter.h"
#include "sim/supervisor/permissions.h"
#include "sim/supervisor/reports.h"

namespace amvgpu::sim {
namespace {

long GiveAsDeviceFd(const Caller& caller, const Fd& file, bool close_on_exec) {
  if (!file) return -errno;
  for (int number = kFirstDeviceFd; number < kEndOfDeviceFds; ++number) {
    if (!caller.FileOf(number)) return caller.Give(file.get(), close_on_exec, number);
  }
  return -EMFILE;
}

std::string ReadPath(const Caller& caller, __u64 address) {
  std::array<char, 256> buffer{};
  caller.memory().Read(address, buffer.data(), buffer.size() - 1);
  return buffer.data();
}

std::optional<long> Open(Driver& driver, const Caller& caller, __u64 folder, __u64 path_address,
                         __u64 flags) {
  const std::string path = ReadPath(caller, path_address);
  if ((flags & O_ACCMODE) == O_RDONLY)
    return OpenReport(driver, caller, static_cast<int>(folder), path, (flags & O_CLOEXEC) != 0);
  const bool may_be_gpu = path.ends_with("/kfd") || path.find("/dri/") != std::string::npos;
  if (!path.starts_with('/') || !may_be_gpu) return std::nullopt;

  const Fd node(
      open(fmt::format("/proc/{}/root{}", caller.thread(), path).c_str(), O_PATH | O_CLOEXEC));
  struct stat file{};
  if (!node || fstat(node.get(), &file) != 0) return std::nullopt;
  const std::optional<dev_t> device = SimulatedDevice(file);
  if (!device) return std::nullopt;
  if (const int refusal = S_ISCHR(file.st_mode) ? WhyMayNotOpen(caller.thread(), node) : 0)
    return -refusal;
  return GiveAsDeviceFd(caller, driver.Open(caller, *device, path), (flags & O_CLOEXEC) != 0);
}

long Stat(const Caller& caller, const OpenFile& file, __u64 address) {
  struct stat status{};
  status.st_mode = S_IFCHR | 0666;
  status.st_nlink = 1;
  status.st_ino = file.device;
  status.st_rdev = file.device;
  return caller.memory().Put(address, status) ? 0 : -EFAULT;
}

// libdrm calls fstat on its duplicate, which must therefore stay in the trapped range.
long Duplicate(const Caller& caller, int fd, bool close_on_exec) {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, caller.process(), 0)));
  const Fd copy(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
  return GiveAsDeviceFd(caller, copy, close_on_exec);
}

}  // namespace

std::optional<long> ServeFileCall(Driver& driver, const Caller& caller, const seccomp_data& call) {
  if (call.nr == SYS_openat) return Open(driver, caller, call.args[0], call.args[1], call.args[2]);
#ifdef SYS_open
  if (call.nr == SYS_open) return Open(driver, caller, AT_FDCWD, call.args[0], call.args[1]);
#endif
  const int fd = static_cast<int>(call.args[0]);
  const std::string path = call.nr == SYS_newfstatat ? ReadPath(caller, call.args[1]) : "";
  const OpenFile* const file =
      path.empty() ? driver.FileOf(caller, fd) : FileBehindLink(driver, caller, fd, path);
  if (file == nullptr) return std::nullopt;
  if (call.nr == SYS_fstat) return Stat(caller, *file, call.args[1]);
  if (call.nr == SYS_newfstatat) return Stat(caller, *file, call.args[2]);
  if (call.nr == SYS_dup) return Duplicate(caller, fd, /*close_on_exec=*/false);
  const int command = static_cast<int>(call.args[1]);
  if (command != F_DUPFD && command != F_DUPFD_CLOEXEC) return std::nullopt;
  return Duplicate(caller, fd, command == F_DUPFD_CLOEXEC);
}

}  // namespace amvgpu::sim
