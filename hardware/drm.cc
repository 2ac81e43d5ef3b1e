#include "hardware/drm.h"

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <xf86drm.h>

#include <thread>

#include "base/files.h"

namespace amvgpu {
namespace {

// Not through an amdgpu_device: making one takes a global lock, so one hung GPU would stop all.
template <typename Answer>
bool Query(const Descriptor& node, std::uint32_t query, Answer& answer) {
  drm_amdgpu_info request{.return_pointer = reinterpret_cast<std::uintptr_t>(&answer),
                          .return_size = sizeof answer,
                          .query = query};
  return drmCommandWrite(node.get(), DRM_AMDGPU_INFO, &request, sizeof request) == 0;
}

std::string MarketingName(const Descriptor& node) {
  std::uint32_t version = 0;
  amdgpu_device_handle device = nullptr;
  if (amdgpu_device_initialize(node.get(), &version, &version, &device) != 0) return "";
  const char* const listed = amdgpu_get_marketing_name(device);
  std::string name = listed == nullptr ? "" : listed;
  amdgpu_device_deinitialize(device);
  return name;
}

StatusOr<DrmFacts> Ask(const std::string& path, bool with_name) {
  const Descriptor node(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!node) return SystemError("open", path);
  std::uint32_t working = 0;
  drm_amdgpu_info_device device{};
  if (!Query(node, AMDGPU_INFO_ACCEL_WORKING, working) || working == 0 ||
      !Query(node, AMDGPU_INFO_DEV_INFO, device)) {
    return Unavailable("the driver says that the GPU behind {} does not work", path);
  }
  // The VF mode of ids_flags, which Debian 12's header does not name yet.
  constexpr std::uint64_t kModeMask = 0x300;
  constexpr std::uint64_t kVirtualFunctionMode = 0x100;
  return DrmFacts{.is_apu = (device.ids_flags & AMDGPU_IDS_FLAGS_FUSION) != 0,
                  .is_virtual_function = (device.ids_flags & kModeMask) == kVirtualFunctionMode,
                  .name = with_name ? MarketingName(node) : ""};
}

}  // namespace

std::string RenderNode(const Gpu& gpu) { return fmt::format("dri/renderD{}", gpu.render_minor); }

std::vector<std::string> DrmNodes(const Gpu& gpu) {
  if (!gpu.card_minor) return {RenderNode(gpu)};
  return {fmt::format("dri/card{}", *gpu.card_minor), RenderNode(gpu)};
}

std::vector<StatusOr<DrmFacts>> RenderNodeProber::Probe(const std::vector<Gpu>& gpus,
                                                        Duration patience) {
  const Deadline deadline = After(patience);
  std::vector<std::string> paths;
  for (const Gpu& gpu : gpus) {
    const std::string& path = paths.emplace_back(dev_root_ + "/" + RenderNode(gpu));
    auto& answer = asked_[path];
    if (answer.valid() && answer.wait_for(Duration(0)) != std::future_status::ready) continue;
    std::packaged_task<StatusOr<DrmFacts>()> task(
        [path, with_name = with_names_] { return Ask(path, with_name); });
    answer = task.get_future();
    std::thread(std::move(task)).detach();
  }
  std::vector<StatusOr<DrmFacts>> results;
  for (const std::string& path : paths) {
    const bool answered = asked_[path].wait_until(deadline) == std::future_status::ready;
    results.push_back(answered ? asked_[path].get() : Unavailable("{} hangs", path));
  }
  return results;
}

}  // namespace amvgpu
