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

// driver/managed.cc
int NoteXnackMode(Process& process, const Call& call);
int PlaceManagedMemory(Process& process, const Call& call);

// driver/queues.cc
int CreateQueue(Process& process, const Call& call);
int UpdateQueue(Process& process, const Call& call);
int DestroyQueue(Process& process, const Call& call);
int SetCuMask(Process& process, const Call& call);

// Memory also goes back with no ioctl: when a DRM descriptor closes, or a range is unmapped.
void ForgetDescriptor(Process& process, int fd);
void ForgetClosedDescriptors(Process& process);
void ForgetUnmappedRanges(Process& process);
void ForgetRange(Process& process, std::uint64_t address, std::uint64_t bytes);

}  // namespace amvgpu::hook
