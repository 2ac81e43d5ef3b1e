#include "sim/driver/drm.h"

#include <drm/amdgpu_drm.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

namespace amvgpu::sim {
namespace {

void DescribeDriver(const Kernel& kernel, const Request& request) {
  auto& version = request.As<drm_version>();
  version.version_major = 3;
  version.version_minor = kernel.is_old ? 59 : 64;
  const auto put = [&](char* buffer, __kernel_size_t& length, std::string_view text) {
    request.caller.memory().Write(reinterpret_cast<__u64>(buffer), text.data(),
                                  std::min(length, text.size()));
    length = text.size();
  };
  put(version.name, version.name_len, "amdgpu");
  put(version.date, version.date_len, "20150101");
  put(version.desc, version.desc_len, "AMD GPU");
}

int GetCapability(drm_get_cap& capability) {
  switch (capability.capability) {
    case DRM_CAP_PRIME:
      capability.value = DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT;
      return 0;
    case DRM_CAP_TIMESTAMP_MONOTONIC:
    case DRM_CAP_SYNCOBJ:
    case DRM_CAP_SYNCOBJ_TIMELINE:
      capability.value = 1;
      return 0;
    default:
      return -EOPNOTSUPP;  // the others are about displays
  }
}

// What does not fit in VRAM goes to GTT.
int CreateBuffer(OpenFile& file, drm_amdgpu_gem_create& arguments) {
  if (arguments.in.bo_size == 0) return -EINVAL;
  const bool vram = (arguments.in.domains & AMDGPU_GEM_DOMAIN_VRAM) != 0;
  const bool gtt = (arguments.in.domains & AMDGPU_GEM_DOMAIN_GTT) != 0;
  const auto place_in = [&](Buffer::Place place) {
    return Buffer::Allocate(
        *file.gpu, file.cgroup, arguments.in.bo_size,
        {.place = place, .prefers_vram = vram, .in_any_region = file.is_card_node});
  };
  std::shared_ptr<Buffer> buffer = vram ? place_in(Buffer::Place::kVram) : nullptr;
  if (!buffer) buffer = place_in(vram || gtt ? Buffer::Place::kGtt : Buffer::Place::kOther);
  if (!buffer) return -ENOMEM;
  arguments = {};
  arguments.out.handle = file.gem.Add(buffer);
  return 0;
}

int WrapHostMemory(OpenFile& file, drm_amdgpu_gem_userptr& arguments) {
  if ((arguments.addr | arguments.size) % kPageBytes != 0) return -EINVAL;
  arguments.handle = file.gem.Add(
      Buffer::Allocate(*file.gpu, file.cgroup, arguments.size, {.place = Buffer::Place::kOther}));
  return 0;
}

int DescribeBuffer(OpenFile& file, const Request& request) {
  const auto& arguments = request.As<drm_amdgpu_gem_op>();
  const auto* buffer = file.gem.Find(arguments.handle);
  if (buffer == nullptr) return -ENOENT;
  if (arguments.op != AMDGPU_GEM_OP_GET_GEM_CREATE_INFO) return 0;
  drm_amdgpu_gem_create_in created{.bo_size = (*buffer)->size, .alignment = kPageBytes};
  created.domains = (*buffer)->kind.prefers_vram ? AMDGPU_GEM_DOMAIN_VRAM : AMDGPU_GEM_DOMAIN_GTT;
  return request.caller.memory().Put(arguments.value, created) ? 0 : -EFAULT;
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

std::optional<int> ServeDrm(const Kernel& kernel, Exports& exports, OpenFile& file,
                            const Request& request) {
  if (!file.gpu->present()) return -ENODEV;
  switch (request.number) {
    case _IOC_NR(DRM_IOCTL_VERSION):
      DescribeDriver(kernel, request);
      return 0;
    case _IOC_NR(DRM_IOCTL_GET_CLIENT):
      request.As<drm_client>().auth = 1;
      return 0;
    case _IOC_NR(DRM_IOCTL_AMDGPU_INFO):
      return AnswerDrmQuery(*file.gpu, request);
    case _IOC_NR(DRM_IOCTL_GET_CAP):
      return GetCapability(request.As<drm_get_cap>());
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_USERPTR):
      return WrapHostMemory(file, request.As<drm_amdgpu_gem_userptr>());
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_OP):
      return DescribeBuffer(file, request);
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
    case _IOC_NR(DRM_IOCTL_AMDGPU_VM):
      return 0;
    default:
      return ServeDrmSubmissions(file, request);
  }
}

}  // namespace amvgpu::sim
