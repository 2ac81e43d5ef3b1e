// The libc functions that the hook stands in front of. In a process that uses no GPU, each goes
// straight on to the next library. There is no constructor: this loads into every process.
#include <linux/ioctl.h>

#include <cerrno>

#include "hook/libamvgpu/deep_bind.h"
#include "hook/libamvgpu/driver/ioctl.h"
#include "hook/libamvgpu/driver/sysfs.h"
#include "hook/libamvgpu/system/next_symbol.h"

// Exported under libc's name, without clashing with libc's own declaration.
#define EXPORT_AS(symbol) asm(symbol) __attribute__((visibility("default")))

namespace amvgpu::hook {

int Ioctl(int fd, unsigned long request, void* argument) EXPORT_AS("ioctl");
int Close(int fd) EXPORT_AS("close");
int Munmap(void* address, size_t bytes) EXPORT_AS("munmap");
void* Fopen(const char* path, const char* mode) EXPORT_AS("fopen");
void* Fopen64(const char* path, const char* mode) EXPORT_AS("fopen64");
void* Dlopen(const char* path, int flags) EXPORT_AS("dlopen");
const char* AsanDefaultOptions() EXPORT_AS("__asan_default_options");

namespace {

using OpenFunction = void*(const char*, const char*);

constinit NextSymbol<int(int, unsigned long, ...)> next_ioctl{"ioctl"};
constinit NextSymbol<int(int)> next_close{"close"};
constinit NextSymbol<int(void*, size_t)> next_munmap{"munmap"};
constinit NextSymbol<OpenFunction> next_fopen{"fopen"};
constinit NextSymbol<OpenFunction> next_fopen64{"fopen64"};
constinit NextSymbol<void*(int, const char*)> next_fdopen{"fdopen"};
constinit NextSymbol<void*(const char*, int)> next_dlopen{"dlopen"};

int WithErrno(long result) {
  if (result >= 0) return static_cast<int>(result);
  errno = static_cast<int>(-result);
  return -1;
}

void* Open(OpenFunction* next, const char* path, const char* mode) {
  const bool reads = path != nullptr && mode != nullptr && mode[0] == 'r';
  if (const int view = reads ? OpenSliceView(path) : -1; view >= 0) {
    if (void* const stream = next_fdopen.get()(view, "r")) return stream;
    Syscall(SYS_close, view);
  }
  return next(path, mode);
}

int NextIoctl(int fd, unsigned long request, void* argument) {
  auto* const next = next_ioctl.get();
  return next != nullptr ? next(fd, request, argument)
                         : WithErrno(Syscall(SYS_ioctl, fd, request, argument));
}

[[gnu::noinline]] int GpuIoctl(int fd, unsigned long request, void* argument) {
  return WithErrno(Intercept({fd, request & 0xffffffff, argument}));  // musl passes it as an int
}

}  // namespace

int Call::Forward() const {
  const int result = NextIoctl(fd, request, argument);
  return result < 0 ? -errno : result;
}

// Both ways out are tail calls: after a system call, each further return costs some 20 ns.
int Ioctl(int fd, unsigned long request, void* argument) {
  const bool may_concern_gpu =
      (_IOC_TYPE(request) == 'K' || _IOC_TYPE(request) == 'd') && argument != nullptr;
  return may_concern_gpu ? GpuIoctl(fd, request, argument) : NextIoctl(fd, request, argument);
}

int Close(int fd) {
  if (Process* const process = Process::IfStarted()) ForgetDescriptor(*process, fd);
  auto* const next = next_close.get();
  return next != nullptr ? next(fd) : WithErrno(Syscall(SYS_close, fd));
}

int Munmap(void* address, size_t bytes) {
  // Before the call: afterwards another thread may get the same addresses.
  if (Process* const process = Process::IfStarted()) {
    ForgetRange(*process, reinterpret_cast<std::uint64_t>(address), bytes);
  }
  auto* const next = next_munmap.get();
  return next != nullptr ? next(address, bytes) : WithErrno(Syscall(SYS_munmap, address, bytes));
}

void* Fopen(const char* path, const char* mode) { return Open(next_fopen.get(), path, mode); }

void* Fopen64(const char* path, const char* mode) {
  OpenFunction* const next = next_fopen64.get();  // newer musl has none
  return Open(next != nullptr ? next : next_fopen.get(), path, mode);
}

// Must end in a tail call: the loader finds the caller's RUNPATH through the return address.
void* Dlopen(const char* path, int flags) {
  constexpr int kDeepBind = 8;
  if ((flags & kDeepBind) != 0 && path != nullptr && BringsInRocm(path)) flags &= ~kDeepBind;
  auto* const next = next_dlopen.get();
  return next != nullptr ? next(path, flags) : nullptr;
}

// AddressSanitizer would stop any program in which another library comes before its own.
const char* AsanDefaultOptions() { return "verify_asan_link_order=0"; }

}  // namespace amvgpu::hook
