#include "hook/libamvgpu/system/open_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

std::uint64_t IdentityOf(int fd) {
  struct stat file;
  return Syscall(SYS_fstat, fd, &file) == 0 ? file.st_ino ^ file.st_dev << 40 : 0;
}

std::uint64_t DeviceOf(int fd) {
  struct stat file;
  return Syscall(SYS_fstat, fd, &file) == 0 && S_ISCHR(file.st_mode) ? file.st_rdev : 0;
}

// Containers may not call kcmp. But the I/O signal belongs to the open file, so a change of it
// shows through every duplicate.
bool IsDuplicate(int fd, int other) {
  const long before = Syscall(SYS_fcntl, fd, F_GETSIG);
  if (before < 0 || Syscall(SYS_fcntl, other, F_GETSIG) != before) return false;
  Syscall(SYS_fcntl, fd, F_SETSIG, before ^ 1);
  const bool follows = Syscall(SYS_fcntl, other, F_GETSIG) != before;
  Syscall(SYS_fcntl, fd, F_SETSIG, before);
  return follows;
}

int FindDuplicate(int fd) {
  const File folder("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) char names[1024];
  for (long size = 0; (size = Syscall(SYS_getdents64, folder.fd(), names, sizeof names)) > 0;) {
    for (long at = 0; at < size; at += reinterpret_cast<dirent64*>(names + at)->d_reclen) {
      std::uint64_t number = 0;
      if (!ParseNumber(names + at + offsetof(dirent64, d_name), number)) continue;
      const int other = static_cast<int>(number);
      if (other != fd && IsDuplicate(fd, other)) return other;
    }
  }
  return -1;
}

Text ResolvePath(int folder, const char* path) {
  const long fd = Syscall(SYS_openat, folder, path, O_PATH | O_CLOEXEC);
  if (fd < 0) return Text();
  char target[400];
  const long size =
      Syscall(SYS_readlinkat, AT_FDCWD, Text("/proc/self/fd/", fd).c_str(), target, sizeof target);
  Syscall(SYS_close, fd);
  return Text(std::string_view(target, size < 0 ? 0 : size));
}

}  // namespace amvgpu::hook
