// The calls through which a program takes GPU memory and gives it back.
#include <fcntl.h>
#include <linux/ioctl.h>

#include "hook/libamvgpu/driver/descriptors.h"
#include "hook/libamvgpu/driver/ioctl.h"
#include "hook/libamvgpu/exports/export.h"

namespace amvgpu::hook {

int Ioctl(int fd, unsigned long request, void* argument) EXPORT_AS("ioctl");
int Munmap(void* address, size_t bytes) EXPORT_AS("munmap");
int Close(int fd) EXPORT_AS("close");
int Dup(int fd) EXPORT_AS("dup");
int Dup2(int fd, int copy) EXPORT_AS("dup2");
int Dup3(int fd, int copy, int flags) EXPORT_AS("dup3");
int Fcntl(int fd, int command, long argument) EXPORT_AS("fcntl");
int Fcntl64(int fd, int command, long argument) EXPORT_AS("fcntl64");

namespace {

constinit NextSymbol<int(int, unsigned long, ...)> next_ioctl{"ioctl"};
constinit NextSymbol<int(void*, size_t)> next_munmap{"munmap"};
constinit NextSymbol<int(int)> next_close{"close"};
constinit NextSymbol<int(int)> next_dup{"dup"};
constinit NextSymbol<int(int, int)> next_dup2{"dup2"};
constinit NextSymbol<int(int, int, int)> next_dup3{"dup3"};
constinit NextSymbol<int(int, int, ...)> next_fcntl{"fcntl"};
constinit NextSymbol<int(int, int, ...)> next_fcntl64{"fcntl64", "fcntl"};

[[gnu::hot]] int NextIoctl(int fd, unsigned long request, void* argument) {
  auto* const next = next_ioctl.get();
  return next != nullptr ? next(fd, request, argument)
                         : WithErrno(Syscall(SYS_ioctl, fd, request, argument));
}

[[gnu::hot, gnu::noinline]] int GpuIoctl(int fd, unsigned long request, void* argument) {
  return WithErrno(Intercept({fd, request & 0xffffffff, argument}));  // musl passes it as an int
}

int Duplicated(int fd, int copy) {
  if (Process* const process = Process::IfStarted(); process != nullptr && copy >= 0)
    NoteDuplicate(*process, fd, copy);
  return copy;
}

// dup2 and dup3 close what `copy` stood for, unless they fail.
void WillReplace(int fd, int copy) {
  Process* const process = Process::IfStarted();
  if (process != nullptr && fd != copy && Syscall(SYS_fcntl, fd, F_GETFD) >= 0)
    ForgetDescriptor(*process, copy);
}

int Control(int (*next)(int, int, ...), int fd, int command, long argument) {
  if (command != F_DUPFD && command != F_DUPFD_CLOEXEC) return next(fd, command, argument);
  return Duplicated(fd, next(fd, command, argument));
}

}  // namespace

[[gnu::hot]] int Call::Forward() const {
  const int result = NextIoctl(fd, request, argument);
  return result < 0 ? -errno : result;
}

// Both ways out are tail calls: after a system call, each further return costs some 20 ns.
[[gnu::hot]] int Ioctl(int fd, unsigned long request, void* argument) {
  const bool may_concern_gpu =
      (_IOC_TYPE(request) == 'K' || _IOC_TYPE(request) == 'd') && argument != nullptr;
  return may_concern_gpu ? GpuIoctl(fd, request, argument) : NextIoctl(fd, request, argument);
}

[[gnu::hot]] int Munmap(void* address, size_t bytes) {
  // Before the call: afterwards another thread may get the same addresses.
  if (Process* const process = Process::IfStarted()) {
    ForgetRange(*process, reinterpret_cast<std::uint64_t>(address), bytes);
  }
  auto* const next = next_munmap.get();
  return next != nullptr ? next(address, bytes) : WithErrno(Syscall(SYS_munmap, address, bytes));
}

int Close(int fd) {
  if (Process* const process = Process::IfStarted()) ForgetDescriptor(*process, fd);
  auto* const next = next_close.get();
  return next != nullptr ? next(fd) : WithErrno(Syscall(SYS_close, fd));
}

int Dup(int fd) { return Duplicated(fd, next_dup.get()(fd)); }

int Dup2(int fd, int copy) {
  WillReplace(fd, copy);
  return Duplicated(fd, next_dup2.get()(fd, copy));
}

int Dup3(int fd, int copy, int flags) {
  WillReplace(fd, copy);
  return Duplicated(fd, next_dup3.get()(fd, copy, flags));
}

int Fcntl(int fd, int command, long argument) {
  return Control(next_fcntl.get(), fd, command, argument);
}

int Fcntl64(int fd, int command, long argument) {
  return Control(next_fcntl64.get(), fd, command, argument);
}

}  // namespace amvgpu::hook
