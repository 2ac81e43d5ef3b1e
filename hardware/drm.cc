#include "hardware/drm.h"

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <fcntl.h>

#include <memory>

#include "base/files.h"

namespace amvgpu {

std::string RenderNode(const Gpu& gpu) { return fmt::format("dri/renderD{}", gpu.render_minor); }

std::vector<std::string> DrmNodes(const Gpu& gpu) {
  if (!gpu.card_minor) return {RenderNode(gpu)};
  return {fmt::format("dri/card{}", *gpu.card_minor), RenderNode(gpu)};
}

StatusOr<DrmFacts> ProbeRenderNode(const std::string& dev_root, const Gpu& gpu) {
  const std::string path = dev_root + "/" + RenderNode(gpu);
  const Descriptor node(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!node) return SystemError("open", path);

  std::uint32_t version = 0;
  amdgpu_device_handle handle = nullptr;
  if (amdgpu_device_initialize(node.get(), &version, &version, &handle) != 0) {
    return Unavailable("the driver does not answer on {}", path);
  }
  const std::unique_ptr<amdgpu_device, int (*)(amdgpu_device_handle)> device(
      handle, amdgpu_device_deinitialize);
  amdgpu_gpu_info info{};
  if (amdgpu_query_gpu_info(handle, &info) != 0)
    return Unavailable("the driver does not describe {}", path);
  // The VF mode of ids_flags; libdrm's header does not name it yet.
  constexpr std::uint64_t kModeMask = 0x300;
  constexpr std::uint64_t kVirtualFunctionMode = 0x100;
  const char* const name = amdgpu_get_marketing_name(handle);
  return DrmFacts{.is_apu = (info.ids_flags & AMDGPU_IDS_FLAGS_FUSION) != 0,
                  .is_virtual_function = (info.ids_flags & kModeMask) == kVirtualFunctionMode,
                  .name = name == nullptr ? "" : name};
}

}  // namespace amvgpu
