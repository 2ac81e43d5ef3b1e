// How a request for GPU memory meets the limit.
//
// A slice has two thresholds. Programs stop at the lower one. The runtime's own buffers may go on
// to the limit itself, because it crashes or aborts when one of those is refused.
#pragma once

#include <cstdint>

#include "hook/libamvgpu/driver/ioctl.h"

namespace amvgpu::hook {

enum class Purpose { kProgram, kManaged, kRuntime };

inline std::uint64_t ToPages(std::uint64_t bytes) {
  return bytes / kPageBytes + (bytes % kPageBytes != 0 ? 1 : 0);
}

// Logs a refusal. The process's mutex must not be held.
bool Charge(Process& process, int gpu, std::uint64_t pages, Purpose purpose);
void Refund(Process& process, int gpu, std::uint64_t pages);

// Remembers a charged buffer until it is freed.
void Remember(Process& process, const Key& handle, int gpu, std::uint64_t pages);

// Forwards a call that frees `handle`, and refunds its buffer if nothing else keeps that alive.
int Free(Process& process, const Call& call, const Key& handle);

// For the whole container, in bytes.
std::uint64_t UsedBytes(Process& process, int gpu);
std::uint64_t FreeBytes(Process& process, int gpu);

// Programs take the difference for what is free. So what the slice may grow by counts as used.
struct ShownMemory {
  std::uint64_t total;
  std::uint64_t used;
};

ShownMemory MemoryToShow(Process& process, int gpu);

// Logs that the container was not given this GPU, and returns -EPERM.
int RefuseForeignGpu();

}  // namespace amvgpu::hook
