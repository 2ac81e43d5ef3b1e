// VRAM through KFD: every HIP and HSA allocator, and scratch.
#include <linux/kfd_ioctl.h>

#include <cerrno>

#include "hook/libamvgpu/driver/charging.h"

namespace amvgpu::hook {
namespace {

// hipMalloc never asks the driver for less.
constexpr std::uint64_t kBlockBytes = 2 * kMiB;

bool IsScratch(const Process::GpuState& gpu, const kfd_ioctl_alloc_memory_of_gpu_args& request) {
  constexpr std::uint64_t kScratchApertureBytes = std::uint64_t{32} << 30;
  constexpr unsigned kNeverOnScratch =
      KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE | KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC;
  const std::uint64_t base = Load(gpu.scratch_base);
  return base != 0 && request.va_addr - base < kScratchApertureBytes &&
         (request.flags & kNeverOnScratch) == 0;
}

bool TakeSetupBlock(Process::GpuState& gpu) {
  for (int left = 0; (left = Load(gpu.setup_blocks)) > 0;) {
    if (Replace(gpu.setup_blocks, left, left - 1)) return true;
  }
  return false;
}

// The runtime's blocks look like a small hipMalloc's, so only the first after a new queue count.
Purpose PurposeOf(Process::GpuState& gpu, const kfd_ioctl_alloc_memory_of_gpu_args& request) {
  const bool runtime = request.size < kBlockBytes || IsScratch(gpu, request) ||
                       (request.size == kBlockBytes && TakeSetupBlock(gpu));
  return runtime ? Purpose::kRuntime : Purpose::kProgram;
}

}  // namespace

[[gnu::hot]] int AllocateKfdMemory(Process& process, const Call& call) {
  const auto& request = call.As<kfd_ioctl_alloc_memory_of_gpu_args>();
  if ((request.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) == 0 || request.size == 0)
    return call.Forward();
  const int gpu = process.FindGpu(request.gpu_id);
  if (gpu < 0 && process.slices.others_forbidden) return RefuseForeignGpu();
  if (!process.HasMemoryLimit(gpu)) return call.Forward();

  const std::uint64_t pages = ToPages(request.size);
  if (!Charge(process, gpu, pages, PurposeOf(process.gpus[gpu], request))) return -ENOMEM;
  const int result = call.Forward();
  if (result == 0) {
    Remember(process, {kKfdHandles, request.handle}, gpu, pages);
  } else {
    Refund(process, gpu, pages);
  }
  return result;
}

[[gnu::hot]] int FreeKfdMemory(Process& process, const Call& call) {
  return Free(process, call, {kKfdHandles, call.As<kfd_ioctl_free_memory_of_gpu_args>().handle});
}

int NoteScratchAddress(Process& process, const Call& call) {
  const auto& request = call.As<kfd_ioctl_set_scratch_backing_va_args>();
  const int gpu = process.FindGpu(request.gpu_id);
  if (gpu >= 0) Store(process.gpus[gpu].scratch_base, request.va_addr << 16);
  return call.Forward();
}

int ReportAvailableMemory(Process& process, const Call& call) {
  auto& request = call.As<kfd_ioctl_get_available_memory_args>();
  const int result = call.Forward();
  const int gpu = process.FindGpu(request.gpu_id);
  if (result == 0 && process.HasMemoryLimit(gpu)) {
    const std::uint64_t in_slice = FreeBytes(process, gpu);
    if (in_slice < request.available) request.available = in_slice;
  }
  return result;
}

}  // namespace amvgpu::hook
