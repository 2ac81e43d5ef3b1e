#include "sim/driver/drm.h"

#include <drm/amdgpu_drm.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

namespace amvgpu::sim {
namespace {

void DescribeDriver(const Request& request) {
  auto& version = request.As<drm_version>();
  version.version_major = 3;
  version.version_minor = 59;
  const auto put = [&](char* buffer, __kernel_size_t& length, std::string_view text) {
    request.caller.memory().Write(reinterpret_cast<__u64>(buffer), text.data(),
                                  std::min(length, text.size()));
    length = text.size();
  };
  put(version.name, version.name_len, "amdgpu");
  put(version.date, version.date_len, "20150101");
  put(version.desc, version.desc_len, "AMD GPU");
}

drm_amdgpu_info_device DescribeDevice(const Model& model) {
  drm_amdgpu_info_device device{};
  device.device_id = model.device_id;
  device.pci_rev = model.revision;
  device.family = model.drm_family;
  device.ids_flags = model.is_apu() ? AMDGPU_IDS_FLAGS_FUSION : 0;
  if (model.is_virtual_function()) device.ids_flags |= 0x100;  // AMDGPU_IDS_FLAGS_MODE_VF
  device.cu_active_number = model.cus;
  device.num_shader_engines = model.engines_per_xcc;
  device.gpu_counter_freq = 100000;
  device.virtual_address_offset = 1 << 21;
  device.virtual_address_max = 1ULL << 47;
  device.virtual_address_alignment = 4096;
  return device;
}

// Queries that are not known here read as zeros.
void AnswerQuery(const Gpu& gpu, const Request& request) {
  const auto& query = request.As<drm_amdgpu_info>();
  const __u64 total = gpu.card->model->memory_mib << 20;  // the whole card, even for a partition
  union {
    char bytes[1024];
    __u32 word;
    __u64 quad;
    drm_amdgpu_info_device device;
    drm_amdgpu_info_firmware firmware;
    drm_amdgpu_memory_info memory;
    drm_amdgpu_info_vram_gtt sizes;
  } answer{};
  switch (query.query) {
    case AMDGPU_INFO_ACCEL_WORKING:
      answer.word = gpu.card->faults.resetting ? 0 : 1;
      break;
    case AMDGPU_INFO_FW_VERSION:
      if (query.query_fw.fw_type == AMDGPU_INFO_FW_GFX_MEC)
        answer.firmware = {.ver = 149, .feature = 47};
      break;
    case AMDGPU_INFO_VRAM_USAGE:
    case AMDGPU_INFO_VIS_VRAM_USAGE:
      answer.quad = gpu.used;
      break;
    case AMDGPU_INFO_VRAM_GTT:
      answer.sizes = {.vram_size = total, .vram_cpu_accessible_size = total};
      break;
    case AMDGPU_INFO_MEMORY:
      answer.memory = {.vram = {total, total, gpu.used, total},
                       .cpu_accessible_vram = {total, total, gpu.used, total}};
      break;
    case AMDGPU_INFO_DEV_INFO:
      answer.device = DescribeDevice(*gpu.card->model);
      break;
    default:
      break;
  }
  request.caller.memory().Write(query.return_pointer, &answer,
                                std::min<size_t>(query.return_size, sizeof answer));
}

int CreateBuffer(OpenFile& file, drm_amdgpu_gem_create& arguments) {
  const bool vram = (arguments.in.domains & AMDGPU_GEM_DOMAIN_VRAM) != 0;
  const auto buffer = Buffer::Allocate(*file.gpu, file.cgroup, arguments.in.bo_size, 0, vram);
  if (!buffer) return -ENOMEM;
  arguments = {};
  arguments.out.handle = file.gem.Add(buffer);
  return 0;
}

int ImportBuffer(Exports& exports, OpenFile& file, const Request& request) {
  auto& arguments = request.As<drm_prime_handle>();
  const auto buffer = exports.FromDescriptor(request.caller, arguments.fd);
  if (!buffer) return -EINVAL;
  const auto& known = file.gem.entries();
  const auto found = std::find_if(known.begin(), known.end(),
                                  [&](const auto& entry) { return entry.second == buffer; });
  arguments.handle = found == known.end() ? file.gem.Add(buffer) : found->first;
  return 0;
}

}  // namespace

int ServeDrm(Exports& exports, OpenFile& file, const Request& request) {
  if (!file.gpu->present()) return -ENODEV;
  switch (request.number) {
    case _IOC_NR(DRM_IOCTL_VERSION):
      DescribeDriver(request);
      return 0;
    case _IOC_NR(DRM_IOCTL_GET_CLIENT):
      request.As<drm_client>().auth = 1;
      return 0;
    case _IOC_NR(DRM_IOCTL_AMDGPU_INFO):
      AnswerQuery(*file.gpu, request);
      return 0;
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_CREATE):
      return CreateBuffer(file, request.As<drm_amdgpu_gem_create>());
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE):
      return file.gem.Remove(request.As<drm_gem_close>().handle) ? 0 : -EINVAL;
    case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE):
      return ImportBuffer(exports, file, request);
    case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD): {
      auto& arguments = request.As<drm_prime_handle>();
      const auto* buffer = file.gem.Find(arguments.handle);
      if (buffer == nullptr) return -ENOENT;
      arguments.fd = exports.ToDescriptor(request.caller, *buffer, arguments.flags);
      return arguments.fd < 0 ? arguments.fd : 0;
    }
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_MMAP): {
      auto& arguments = request.As<drm_amdgpu_gem_mmap>();
      const auto* buffer = file.gem.Find(arguments.in.handle);
      if (buffer == nullptr) return -ENOENT;
      arguments.out.addr_ptr = (*buffer)->map_offset;
      return 0;
    }
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_VA):
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_METADATA):
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_OP):
      return 0;
    default:
      return -EINVAL;
  }
}

}  // namespace amvgpu::sim
