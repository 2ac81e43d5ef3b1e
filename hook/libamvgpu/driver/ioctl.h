// The hook's side of the KFD and DRM ioctls. Every function returns 0 or -errno, and none
// returns -EAGAIN or -EINTR of its own: the runtime would retry for ever.
#pragma once

#include "hook/libamvgpu/process.h"

namespace amvgpu::hook {

struct Call {
  int fd;
  unsigned long request;
  void* argument;

  template <typename Arguments>
  Arguments& As() const {
    return *static_cast<Arguments*>(argument);
  }

  // Makes the call, through the next preloaded library or libc.
  int Forward() const;
};

int Intercept(const Call& call);

// driver/memory.cc
int AllocateKfdMemory(Process& process, const Call& call);
int FreeKfdMemory(Process& process, const Call& call);
int NoteScratchAddress(Process& process, const Call& call);
int ReportAvailableMemory(Process& process, const Call& call);

// driver/drm.cc
bool IsAmdgpu(int fd);
int CreateGemBuffer(Process& process, const Call& call);
int CloseGemBuffer(Process& process, const Call& call);
int ReportDrmMemory(Process& process, const Call& call);

// driver/dmabuf.cc
// KFD's request 0x24, which is newer than Debian 12's headers.
struct KfdExportRequest {
  static constexpr unsigned kNumber = 0x24;
  std::uint64_t handle;
  std::uint32_t flags;
  std::int32_t dmabuf_fd;
};
// Only AMD's packaged driver has these two. There, hipIpcGetMemHandle makes a token and no
// descriptor.
struct IpcExportRequest {
  static constexpr unsigned kNumber = 0x81;
  std::uint64_t handle;
  std::uint64_t token[2];
  std::uint32_t gpu_id, flags;
};
struct IpcImportRequest {
  static constexpr unsigned kNumber = 0x80;
  std::uint64_t handle, address, map_offset;
  std::uint64_t token[2];
  std::uint32_t gpu_id, flags;
};
int ExportByToken(Process& process, const Call& call);
int ImportByToken(Process& process, const Call& call);
int ExportKfdMemory(Process& process, const Call& call);
int ImportKfdMemory(Process& process, const Call& call);
int ExportGemBuffer(Process& process, const Call& call);
int ImportGemBuffer(Process& process, const Call& call);

// driver/managed.cc
int NoteXnackMode(Process& process, const Call& call);
int PlaceManagedMemory(Process& process, const Call& call);
// Managed memory also goes back with no ioctl, when its range is unmapped.
void ForgetUnmappedRanges(Process& process);
void ForgetRange(Process& process, std::uint64_t address, std::uint64_t bytes);

// driver/queues.cc
int CreateQueue(Process& process, const Call& call);
int UpdateQueue(Process& process, const Call& call);
int DestroyQueue(Process& process, const Call& call);
int SetCuMask(Process& process, const Call& call);
// Gives the slice, and the queues that exist, the mask of `wanted`.
void ChangeMask(Process& process, int gpu, const Slice& wanted);

}  // namespace amvgpu::hook
