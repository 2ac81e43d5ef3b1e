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
__u64 AddHandle(Process& process, const std::shared_ptr<Buffer>& buffer, bool imported) {
  if (buffer->vram && !imported) process.vram[buffer->gpu.id] += buffer->size;
  return __u64{buffer->gpu.id} << 32 | process.buffers.Add({buffer, imported});
}

std::shared_ptr<Buffer> FindHandle(Process& process, __u64 handle) {
  const Process::Handle* found = process.buffers.Find(static_cast<__u32>(handle));
  return found != nullptr && found->buffer->gpu.id == handle >> 32 ? found->buffer : nullptr;
}

int Allocate(Machine& machine, Process& process, kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
  Gpu* const gpu = machine.FindById(arguments.gpu_id);
  if (gpu == nullptr || arguments.size == 0) return -EINVAL;
  const auto buffer = Buffer::Allocate(*gpu, process.cgroup, arguments.size, arguments.flags,
                                       (arguments.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0);
  if (!buffer) return -ENOMEM;
  arguments.handle = AddHandle(process, buffer, /*imported=*/false);
  arguments.mmap_offset = buffer->map_offset;
  return 0;
}

int Free(Process& process, __u64 handle) {
  const auto buffer = FindHandle(process, handle);
  if (!buffer) return -EINVAL;
  const bool imported = process.buffers.Find(static_cast<__u32>(handle))->imported;
  if (buffer->vram && !imported) process.vram[buffer->gpu.id] -= buffer->size;
  process.buffers.Remove(static_cast<__u32>(handle));
  return 0;
}

// Records where managed ranges were sent, for `amvgpu-sim status`. Nothing migrates.
int SetRangeAttributes(Machine& machine, Process& process, const Request& request) {
  const auto& arguments = request.As<kfd_ioctl_svm_args>();
  if (arguments.op != KFD_IOCTL_SVM_OP_SET_ATTR) return 0;
  for (__u32 i = 0; i < arguments.nattr; ++i) {
    const auto attribute = request.caller.memory().Get<kfd_ioctl_svm_attribute>(
        request.address + sizeof arguments + i * sizeof(kfd_ioctl_svm_attribute));
    const auto record = [&](std::map<std::uint64_t, std::uint64_t>& ranges, bool belongs) {
      ranges.erase(arguments.start_addr);
      if (belongs) ranges[arguments.start_addr] = arguments.size;
    };
    if (attribute.type == KFD_IOCTL_SVM_ATTR_PREFETCH_LOC)
      record(process.prefetched, machine.FindById(attribute.value) != nullptr);
    if (attribute.type == KFD_IOCTL_SVM_ATTR_PREFERRED_LOC)
      record(process.pinned_to_host, attribute.value == KFD_IOCTL_SVM_LOCATION_SYSMEM);
  }
  return 0;
}

int ServeSharing(Exports& exports, Process& process, const Request& request) {
  switch (request.number) {
    case kExportDmaBuf: {
      auto& arguments = request.As<ExportDmaBufArguments>();
      const auto buffer = FindHandle(process, arguments.handle);
      if (!buffer) return -EINVAL;
      arguments.fd = exports.ToDescriptor(request.caller, buffer, arguments.flags);
      return arguments.fd < 0 ? arguments.fd : 0;
    }
    case _IOC_NR(AMDKFD_IOC_GET_DMABUF_INFO): {
      auto& arguments = request.As<kfd_ioctl_get_dmabuf_info_args>();
      const auto buffer =
          exports.FromDescriptor(request.caller, static_cast<int>(arguments.dmabuf_fd));
      if (!buffer) return -EINVAL;
      arguments.size = buffer->size;
      arguments.gpu_id = buffer->gpu.id;
      arguments.flags = buffer->flags;
      arguments.metadata_size = 0;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_IMPORT_DMABUF): {
      auto& arguments = request.As<kfd_ioctl_import_dmabuf_args>();
      const auto buffer =
          exports.FromDescriptor(request.caller, static_cast<int>(arguments.dmabuf_fd));
      if (!buffer) return -EINVAL;
      arguments.handle = AddHandle(process, buffer, /*imported=*/true);
      return 0;
    }
    case kIpcExport: {
      auto& arguments = request.As<IpcExportArguments>();
      const auto buffer = FindHandle(process, arguments.handle);
      if (!buffer) return -EINVAL;
      exports.ipc.push_back(buffer);
      arguments.token[0] = static_cast<__u32>(exports.ipc.size());
      return 0;
    }
    case kIpcImport: {
      auto& arguments = request.As<IpcImportArguments>();
      const size_t index = arguments.token[0] - size_t{1};
      const auto buffer = index < exports.ipc.size() ? exports.ipc[index].lock() : nullptr;
      if (!buffer) return -EINVAL;
      arguments.handle = AddHandle(process, buffer, /*imported=*/true);
      arguments.map_offset = buffer->map_offset;
      arguments.flags = buffer->flags;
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
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
      auto& arguments = request.As<kfd_ioctl_map_memory_to_gpu_args>();
      arguments.n_success = arguments.n_devices;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY): {
      auto& arguments = request.As<kfd_ioctl_get_available_memory_args>();
      const Gpu* const gpu = machine.FindById(arguments.gpu_id);
      if (gpu == nullptr) return -EINVAL;
      arguments.available = gpu->memory - gpu->used;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_SVM):
      return SetRangeAttributes(machine, process, request);
    default:
      return ServeSharing(exports, process, request);
  }
}

}  // namespace amvgpu::sim
