#include "hook/libamvgpu/system/calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace amvgpu::hook {
namespace {

enum MutexState { kFree, kHeld, kContended };

void* Map(size_t bytes, int flags, long fd, int fork_advice) {
  const long address = Syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
  if (address < 0) return nullptr;
  if (Syscall(SYS_madvise, address, bytes, fork_advice) == 0)
    return reinterpret_cast<void*>(address);
  Syscall(SYS_munmap, address, bytes);
  return nullptr;
}

}  // namespace

File::File(const char* path, int flags, int mode) {
  do {
    fd_ = Syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode);
  } while (fd_ == -EINTR);
}

File::~File() {
  if (fd_ >= 0) Syscall(SYS_close, fd_);
}

std::string_view File::Read(char* buffer, size_t size, long offset) const {
  size_t filled = 0;
  while (filled < size) {
    const long count = Syscall(SYS_pread64, fd_, buffer + filled, size - filled, offset + filled);
    if (count == -EINTR) continue;
    if (count <= 0) break;
    filled += count;
  }
  return {buffer, filled};
}

bool PathExists(const char* path) { return Syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0; }

void* MapPrivate(size_t bytes) {
  return Map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_DONTFORK);
}

void* MapFile(const File& file, size_t bytes) {
  return Map(bytes, MAP_SHARED, file.fd(), MADV_DONTFORK);
}

void* MapWipedOnFork(size_t bytes) {
  return Map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_WIPEONFORK);
}

void Unmap(void* address, size_t bytes) {
  if (address != nullptr) Syscall(SYS_munmap, address, bytes);
}

[[gnu::hot]] void Mutex::Lock() {
  if (Replace(state_, kFree, kHeld)) return;
  while (__atomic_exchange_n(&state_, kContended, __ATOMIC_ACQUIRE) != kFree) {
    Syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kContended, 0);
  }
}

[[gnu::hot]] void Mutex::Unlock() {
  if (__atomic_exchange_n(&state_, kFree, __ATOMIC_RELEASE) == kContended) {
    Syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
  }
}

}  // namespace amvgpu::hook
