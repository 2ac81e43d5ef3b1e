#include "hook/libamvgpu/driver/descriptors.h"

#include "hook/libamvgpu/system/open_files.h"

namespace amvgpu::hook {
namespace {

// A vfork child shares our memory, but opens and closes only its own descriptors.
bool IsVforkChild(const Process& process) { return Syscall(SYS_getpid) != process.pid; }

int FindDrmFile(const Process& process, int fd) {
  for (int i = Load(process.drm_files_ever_used); i-- > 0;) {
    if (Load(process.drm_files[i].fd_plus_one) - 1 == fd) return i;
  }
  return -1;
}

// The caller holds the process's mutex in both of these. With -1, the file is closed.
void WatchThrough(Process& process, int file, int fd) {
  process.drm_files[file].identity = IdentityOf(fd);
  Store(process.drm_files[file].fd_plus_one, fd + 1);
  if (fd < 0) process.buffers.CloseDrmFile(process.ledger, file);
}

int WatchDrmFile(Process& process, int fd) {
  int file = 0;
  while (file < Process::kMaxDrmFiles && process.drm_files[file].fd_plus_one != 0) ++file;
  if (file == Process::kMaxDrmFiles) return -1;
  WatchThrough(process, file, fd);
  if (file >= process.drm_files_ever_used) Store(process.drm_files_ever_used, file + 1);
  return file;
}

}  // namespace

int HandleSpaceOf(Process& process, int fd, bool will_add) {
  const Locked locked(process.mutex);
  int file = FindDrmFile(process, fd);
  const std::uint64_t identity = file < 0 ? IdentityOf(fd) : 0;
  for (int i = 0; file < 0 && i < process.drm_files_ever_used; ++i) {
    const Process::DrmFile& other = process.drm_files[i];
    if (other.identity == identity && IsDuplicate(other.fd_plus_one - 1, fd)) file = i;
  }
  if (file < 0 && will_add) file = WatchDrmFile(process, fd);
  // If there are too many files to watch, this one's buffers are still refunded one by one.
  return file >= 0 ? file : Process::kMaxDrmFiles + fd;
}

void ForgetDescriptor(Process& process, int fd) {
  if (fd < 0 || (FindDrmFile(process, fd) < 0 && !process.buffers.MayBeDmabuf(fd))) return;
  if (IsVforkChild(process)) return;
  const Locked locked(process.mutex);
  process.buffers.CloseDmabuf(process.ledger, fd);
  if (const int file = FindDrmFile(process, fd); file >= 0) {
    const bool is_still_ours = IdentityOf(fd) == process.drm_files[file].identity;
    WatchThrough(process, file, is_still_ours ? FindDuplicate(fd) : -1);
  }
}

void NoteDuplicate(Process& process, int fd, int copy) {
  if (fd == copy || !process.buffers.MayBeDmabuf(fd) || IsVforkChild(process)) return;
  const Locked locked(process.mutex);
  process.buffers.DuplicateDmabuf(process.ledger, fd, copy);
}

void ForgetClosedDescriptors(Process& process) {
  const Locked locked(process.mutex);
  for (int i = 0; i < process.drm_files_ever_used; ++i) {
    const Process::DrmFile& file = process.drm_files[i];
    if (file.fd_plus_one != 0 && IdentityOf(file.fd_plus_one - 1) != file.identity)
      WatchThrough(process, i, -1);
  }
  process.buffers.CloseDmabufsUnless(
      process.ledger, [](int fd, std::uint64_t dmabuf) { return IdentityOf(fd) == dmabuf; });
}

}  // namespace amvgpu::hook
