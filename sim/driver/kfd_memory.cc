#include <linux/kfd_ioctl.h>

#include <cerrno>

#include "sim/driver/kfd.h"

namespace amvgpu::sim {
namespace {

// Newer than Debian 12's kernel headers. The IPC pair exists only in AMD's packaged driver.
constexpr unsigned kExportDmaBuf = 0x24;
constexpr unsigned kIpcImport = 0x80;
constexpr unsigned kIpcExport = 0x81;

struct ExportDmaBufArguments {
  __u64 handle;
  __u32 flags;
  __s32 fd;
};

struct IpcExportArguments {
  __u64 handle;
  __u32 token[4];
  __u32 gpu_id;
  __u32 flags;
};

struct IpcImportArguments {
  __u64 handle;
  __u64 address;
  __u64 map_offset;
  __u32 token[4];
  __u32 gpu_id;
  __u32 flags;
};

// A handle is the GPU's id above the buffer's number.
__u64 AddHandle(Process& process, Gpu& gpu, const std::shared_ptr<Buffer>& buffer, bool imported) {
  process.keeps_awake.insert(gpu.card);
  if (buffer->in_vram() && !imported) process.vram[gpu.id] += buffer->size;
  return __u64{gpu.id} << 32 | process.buffers.Add({buffer, gpu.id, imported});
}

Process::Handle* FindHandle(Process& process, __u64 handle) {
  Process::Handle* const found = process.buffers.Find(static_cast<__u32>(handle));
  return found != nullptr && found->gpu_id == handle >> 32 ? found : nullptr;
}

// KFD counts only its own buffers, since the kernel would evict others to make room.
__u64 LeftForKfd(const Machine& machine, const Gpu& gpu, __u64 used) {
  return gpu.memory - std::min<__u64>(gpu.memory, used + machine.KeptBackOn(gpu));
}

Buffer::Place PlaceOf(__u32 flags) {
  if ((flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0) return Buffer::Place::kVram;
  return (flags & KFD_IOC_ALLOC_MEM_FLAGS_GTT) != 0 ? Buffer::Place::kGtt : Buffer::Place::kOther;
}

int Allocate(Machine& machine, Process& process, kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
  Gpu* const gpu = machine.FindById(arguments.gpu_id);
  if (gpu == nullptr || arguments.size == 0) return -EINVAL;
  if (process.context != Process::kPrimary &&
      (arguments.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0)
    return -EOPNOTSUPP;
  const Buffer::Place place = PlaceOf(arguments.flags);
  if (place == Buffer::Place::kVram && arguments.size > LeftForKfd(machine, *gpu, gpu->kfd_used))
    return -ENOMEM;
  const auto buffer =
      Buffer::Allocate(*gpu, process.cgroup, arguments.size,
                       {.place = place, .of_kfd = true, .kfd_flags = arguments.flags});
  if (!buffer) return -ENOMEM;
  arguments.handle = AddHandle(process, *gpu, buffer, /*imported=*/false);
  arguments.mmap_offset = buffer->map_offset;
  return 0;
}

int Free(Process& process, __u64 handle) {
  const Process::Handle* const found = FindHandle(process, handle);
  if (found == nullptr) return -EINVAL;
  if (found->buffer->in_vram() && !found->imported)
    process.vram[found->gpu_id] -= found->buffer->size;
  process.buffers.Remove(static_cast<__u32>(handle));
  return 0;
}

int Map(Process& process, const Request& request) {
  auto& arguments = request.As<kfd_ioctl_map_memory_to_gpu_args>();
  Process::Handle* const found = FindHandle(process, arguments.handle);
  if (found == nullptr) return -ENOMEM;
  if (arguments.n_devices > kMaxGpus) return -EINVAL;
  for (__u32 i = 0; i < arguments.n_devices; ++i) {
    found->mapped_on.insert(
        request.caller.memory().Get<__u32>(arguments.device_ids_array_ptr + i * sizeof(__u32)));
  }
  arguments.n_success = arguments.n_devices;
  return 0;
}

int ServeSharing(Machine& machine, Exports& exports, Process& process, const Request& request) {
  switch (request.number) {
    case kExportDmaBuf: {
      auto& arguments = request.As<ExportDmaBufArguments>();
      const Process::Handle* const found = FindHandle(process, arguments.handle);
      if (found == nullptr) return -EINVAL;
      arguments.fd = exports.ToDescriptor(request.caller, found->buffer, arguments.flags);
      return arguments.fd < 0 ? arguments.fd : 0;
    }
    case _IOC_NR(AMDKFD_IOC_GET_DMABUF_INFO): {
      auto& arguments = request.As<kfd_ioctl_get_dmabuf_info_args>();
      const auto buffer =
          exports.FromDescriptor(request.caller, static_cast<int>(arguments.dmabuf_fd));
      if (!buffer) return -EINVAL;
      arguments.size = buffer->size;
      arguments.gpu_id = buffer->gpu.id;
      arguments.flags =
          (buffer->kind.kfd_flags & KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC) |
          (buffer->kind.prefers_vram ? KFD_IOC_ALLOC_MEM_FLAGS_VRAM : KFD_IOC_ALLOC_MEM_FLAGS_GTT);
      arguments.metadata_size = 0;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_IMPORT_DMABUF): {
      auto& arguments = request.As<kfd_ioctl_import_dmabuf_args>();
      const auto buffer =
          exports.FromDescriptor(request.caller, static_cast<int>(arguments.dmabuf_fd));
      Gpu* const gpu = machine.FindById(arguments.gpu_id);
      if (!buffer || gpu == nullptr) return -EINVAL;
      arguments.handle = AddHandle(process, *gpu, buffer, /*imported=*/true);
      return 0;
    }
    case kIpcExport: {
      auto& arguments = request.As<IpcExportArguments>();
      const Process::Handle* const found = FindHandle(process, arguments.handle);
      if (found == nullptr) return -EINVAL;
      exports.ipc.push_back(found->buffer);
      arguments.token[0] = static_cast<__u32>(exports.ipc.size());
      return 0;
    }
    case kIpcImport: {
      auto& arguments = request.As<IpcImportArguments>();
      const size_t index = arguments.token[0] - size_t{1};
      const auto buffer = index < exports.ipc.size() ? exports.ipc[index].lock() : nullptr;
      if (!buffer) return -EINVAL;
      arguments.handle = AddHandle(process, buffer->gpu, buffer, /*imported=*/true);
      arguments.map_offset = buffer->map_offset;
      arguments.flags = buffer->kind.kfd_flags;
      return 0;
    }
    default:
      return -ENOTTY;
  }
}

}  // namespace

int ServeKfdMemory(Machine& machine, Exports& exports, Process& process, const Request& request) {
  switch (request.number) {
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
      return Allocate(machine, process, request.As<kfd_ioctl_alloc_memory_of_gpu_args>());
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
      return Free(process, request.As<kfd_ioctl_free_memory_of_gpu_args>().handle);
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
      return Map(process, request);
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
      auto& arguments = request.As<kfd_ioctl_map_memory_to_gpu_args>();
      arguments.n_success = arguments.n_devices;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY): {
      auto& arguments = request.As<kfd_ioctl_get_available_memory_args>();
      const Gpu* const gpu = machine.FindById(arguments.gpu_id);
      if (gpu == nullptr) return -EINVAL;
      arguments.available =
          LeftForKfd(machine, *gpu, gpu->kfd_used_rounded) / kAvailableUnit * kAvailableUnit;
      return 0;
    }
    default:
      return ServeSharing(machine, exports, process, request);
  }
}

}  // namespace amvgpu::sim
