// VRAM through libdrm, whose buffers belong to a descriptor and go when it closes.
#include <drm/amdgpu_drm.h>
#include <sys/stat.h>

#include <cerrno>
#include <initializer_list>

#include "hook/libamvgpu/driver/charging.h"
#include "hook/libamvgpu/system/text.h"

namespace amvgpu::hook {
namespace {

// 0 unless `fd` is a character device.
std::uint64_t DeviceOf(int fd) {
  struct stat file;
  return Syscall(SYS_fstat, fd, &file) == 0 && S_ISCHR(file.st_mode) ? file.st_rdev : 0;
}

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

void WatchDescriptor(Process& process, int fd) {
  const Locked locked(process.mutex);
  int free = -1;
  for (int i = Process::kMaxDrmFiles; i-- > 0;) {
    if (process.drm_files[i].fd_plus_one == fd + 1) return;
    if (process.drm_files[i].fd_plus_one == 0) free = i;
  }
  if (free < 0) return;  // its buffers are still refunded one by one
  process.drm_files[free].device = DeviceOf(fd);
  Store(process.drm_files[free].fd_plus_one, fd + 1);
  if (free >= process.drm_files_ever_used) Store(process.drm_files_ever_used, free + 1);
}

void RefundAllOf(Process& process, Process::DrmFile& file, int fd) {
  if (Syscall(SYS_getpid) != process.pid) return;  // a vfork child closes only its own copy
  const Locked locked(process.mutex);
  if (!Replace(file.fd_plus_one, fd + 1, 0)) return;
  process.buffers.TakeIf([&](const Buffer& buffer) {
    const bool is_gem = buffer.handle >> 32 == 0;  // KFD's buffers outlive their descriptor
    if (buffer.fd != fd || !is_gem) return false;
    Refund(process, buffer.gpu, buffer.pages);
    return true;
  });
}

void ShowSlice(drm_amdgpu_heap_info& heap, std::uint64_t limit, std::uint64_t used) {
  for (__u64* size : {&heap.total_heap_size, &heap.usable_heap_size, &heap.max_allocation}) {
    if (*size > limit) *size = limit;
  }
  heap.heap_usage = used;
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
    WatchDescriptor(process, call.fd);
    Remember(process, {.handle = request.out.handle, .fd = call.fd, .gpu = gpu, .pages = pages});
  } else {
    Refund(process, gpu, pages);
  }
  return result;
}

int CloseGemBuffer(Process& process, const Call& call) {
  return Free(process, call, call.As<drm_gem_close>().handle);
}

int ReportDrmMemory(Process& process, const Call& call) {
  const auto& request = call.As<drm_amdgpu_info>();
  const int result = call.Forward();
  const bool about_vram = request.query == AMDGPU_INFO_VRAM_USAGE ||
                          request.query == AMDGPU_INFO_VRAM_GTT ||
                          request.query == AMDGPU_INFO_MEMORY;
  const int gpu = result == 0 && about_vram ? FindGpuOfDescriptor(process, call.fd) : -1;
  if (!process.HasMemoryLimit(gpu)) return result;

  const std::uint64_t limit = process.slices.list[gpu].memory;
  const std::uint64_t used = UsedBytes(process, gpu);
  void* const answer = reinterpret_cast<void*>(request.return_pointer);
  if (request.query == AMDGPU_INFO_VRAM_USAGE && request.return_size >= sizeof(__u64)) {
    *static_cast<__u64*>(answer) = used;
  } else if (request.query == AMDGPU_INFO_VRAM_GTT &&
             request.return_size >= sizeof(drm_amdgpu_info_vram_gtt)) {
    auto& sizes = *static_cast<drm_amdgpu_info_vram_gtt*>(answer);
    if (sizes.vram_size > limit) sizes.vram_size = limit;
    if (sizes.vram_cpu_accessible_size > limit) sizes.vram_cpu_accessible_size = limit;
  } else if (request.query == AMDGPU_INFO_MEMORY &&
             request.return_size >= sizeof(drm_amdgpu_memory_info)) {
    ShowSlice(static_cast<drm_amdgpu_memory_info*>(answer)->vram, limit, used);
    ShowSlice(static_cast<drm_amdgpu_memory_info*>(answer)->cpu_accessible_vram, limit, used);
  }
  return result;
}

void ForgetDescriptor(Process& process, int fd) {
  for (int i = Load(process.drm_files_ever_used); fd >= 0 && i-- > 0;) {
    if (Load(process.drm_files[i].fd_plus_one) - 1 == fd)
      RefundAllOf(process, process.drm_files[i], fd);
  }
}

// close_range, dup2 and raw system calls close descriptors without passing through the hook.
void ForgetClosedDescriptors(Process& process) {
  for (int i = Load(process.drm_files_ever_used); i-- > 0;) {
    Process::DrmFile& file = process.drm_files[i];
    const int fd = Load(file.fd_plus_one) - 1;
    if (fd >= 0 && DeviceOf(fd) != file.device) RefundAllOf(process, file, fd);
  }
}

}  // namespace amvgpu::hook
