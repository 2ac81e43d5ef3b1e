// VRAM through libdrm: its buffers, and every query for the size or the use.
#include <drm/amdgpu_drm.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>

#include "hook/libamvgpu/driver/charging.h"
#include "hook/libamvgpu/driver/descriptors.h"
#include "hook/libamvgpu/system/open_files.h"

namespace amvgpu::hook {
namespace {

// Goes through sysfs, so that a card node counts as its GPU too.
int FindGpuOfDescriptor(const Process& process, int fd) {
  const std::uint64_t device = DeviceOf(fd);
  const std::uint64_t major = device >> 8 & 0xfff;
  const std::uint64_t minor = (device & 0xff) | (device >> 12 & 0xfff00);
  for (int gpu = 0; gpu < process.slices.count; ++gpu) {
    if (process.slices.list[gpu].render_minor == minor) return gpu;
  }
  return process.FindGpuOfDevice(Text("/sys/dev/char/", major, ":", minor, "/device").view());
}

union MemoryAnswer {
  drm_amdgpu_memory_info heaps;
  drm_amdgpu_info_vram_gtt sizes;
  __u64 usage;
};

// 0 for a query that is not about memory.
size_t SizeOfAnswer(__u32 query) {
  if (query == AMDGPU_INFO_MEMORY) return sizeof(drm_amdgpu_memory_info);
  if (query == AMDGPU_INFO_VRAM_GTT) return sizeof(drm_amdgpu_info_vram_gtt);
  const bool is_usage = query == AMDGPU_INFO_VRAM_USAGE || query == AMDGPU_INFO_VIS_VRAM_USAGE ||
                        query == AMDGPU_INFO_GTT_USAGE;
  return is_usage ? sizeof(__u64) : 0;
}

template <typename Answer>
Answer Ask(int fd, __u32 query) {
  Answer answer{};
  drm_amdgpu_info request{.return_pointer = reinterpret_cast<__u64>(&answer),
                          .return_size = sizeof answer,
                          .query = query};
  Syscall(SYS_ioctl, fd, DRM_IOCTL_AMDGPU_INFO, &request);
  return answer;
}

struct Heap {
  __u64 size;
  __u64 used;
};

struct Heaps {
  Heap vram;
  Heap gtt;  // without a size, it is shown as it is
};

// An APU's memory is a small VRAM heap and a large GTT heap, which Mesa adds up. So the slice is
// divided between the two. OpenGL cannot work without some GTT.
Heaps DivideSlice(int fd, const Heap& slice) {
  const auto device = Ask<drm_amdgpu_info_device>(fd, AMDGPU_INFO_DEV_INFO);
  if ((device.ids_flags & AMDGPU_IDS_FLAGS_FUSION) == 0) return {.vram = slice};
  const auto sizes = Ask<drm_amdgpu_info_vram_gtt>(fd, AMDGPU_INFO_VRAM_GTT);
  const __u64 size = std::min(sizes.vram_size, slice.size / 4 * 3);
  const __u64 used = std::min(size, slice.used);
  return {.vram = {size, used}, .gtt = {slice.size - size, slice.used - used}};
}

void Show(drm_amdgpu_heap_info& heap, const Heap& shown) {
  for (__u64* size : {&heap.total_heap_size, &heap.usable_heap_size, &heap.max_allocation})
    *size = std::min(*size, shown.size);
  heap.heap_usage = shown.used;
}

void ShowSlice(__u32 query, MemoryAnswer& answer, const Heaps& heaps) {
  const auto& [vram, gtt] = heaps;
  // The part of VRAM that the CPU can see may be smaller than the slice, and so may its use.
  const auto visible = [&heaps](__u64 used) { return std::min(used, heaps.vram.used); };
  if (query == AMDGPU_INFO_MEMORY) {
    Show(answer.heaps.vram, vram);
    Show(answer.heaps.cpu_accessible_vram,
         {vram.size, visible(answer.heaps.cpu_accessible_vram.heap_usage)});
    if (gtt.size != 0) Show(answer.heaps.gtt, gtt);
  } else if (query == AMDGPU_INFO_VRAM_GTT) {
    for (__u64* size : {&answer.sizes.vram_size, &answer.sizes.vram_cpu_accessible_size})
      *size = std::min(*size, vram.size);
    if (gtt.size != 0) answer.sizes.gtt_size = std::min(answer.sizes.gtt_size, gtt.size);
  } else if (query != AMDGPU_INFO_GTT_USAGE) {
    answer.usage = query == AMDGPU_INFO_VRAM_USAGE ? vram.used : visible(answer.usage);
  } else if (gtt.size != 0) {
    answer.usage = gtt.used;
  }
}

}  // namespace

bool IsAmdgpu(int fd) {
  char name[8] = {};
  drm_version version{.name_len = sizeof name - 1, .name = name};
  return Syscall(SYS_ioctl, fd, DRM_IOCTL_VERSION, &version) == 0 &&
         std::string_view(name) == "amdgpu";
}

int CreateGemBuffer(Process& process, const Call& call) {
  const auto& request = call.As<drm_amdgpu_gem_create>();
  const std::uint64_t pages = ToPages(request.in.bo_size);
  if ((request.in.domains & AMDGPU_GEM_DOMAIN_VRAM) == 0 || pages == 0) return call.Forward();
  const int gpu = FindGpuOfDescriptor(process, call.fd);
  if (gpu < 0 && process.slices.others_forbidden && IsAmdgpu(call.fd)) return RefuseForeignGpu();
  if (!process.HasMemoryLimit(gpu)) return call.Forward();

  if (!Charge(process, gpu, pages, Purpose::kProgram)) return -ENOMEM;
  const int result = call.Forward();
  if (result == 0) {
    const int file = HandleSpaceOf(process, call.fd, /*will_add=*/true);
    Remember(process, {file, request.out.handle}, gpu, pages);
  } else {
    Refund(process, gpu, pages);
  }
  return result;
}

int CloseGemBuffer(Process& process, const Call& call) {
  const int file = HandleSpaceOf(process, call.fd, /*will_add=*/false);
  return Free(process, call, {file, call.As<drm_gem_close>().handle});
}

int ReportDrmMemory(Process& process, const Call& call) {
  const auto& request = call.As<drm_amdgpu_info>();
  const int result = call.Forward();
  // The driver writes as much of its answer as the caller has room for.
  const size_t size = std::min<size_t>(request.return_size, SizeOfAnswer(request.query));
  const int gpu = result == 0 && size > 0 ? FindGpuOfDescriptor(process, call.fd) : -1;
  if (!process.HasMemoryLimit(gpu)) return result;

  void* const place = reinterpret_cast<void*>(request.return_pointer);
  MemoryAnswer answer{};
  __builtin_memcpy(&answer, place, size);
  const ShownMemory shown = MemoryToShow(process, gpu);
  ShowSlice(request.query, answer, DivideSlice(call.fd, {shown.total, shown.used}));
  __builtin_memcpy(place, &answer, size);
  return result;
}

}  // namespace amvgpu::hook
