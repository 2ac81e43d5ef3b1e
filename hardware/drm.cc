#include "hardware/drm.h"

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <xf86drm.h>

#include <cerrno>

#include "base/files.h"
#include "hardware/starvation.h"

namespace amvgpu {
namespace {

// Not through an amdgpu_device: making one takes a global lock, so one hung GPU would stop all.
template <typename Answer>
bool Query(const Descriptor& node, std::uint32_t query, Answer& answer,
           std::uint32_t firmware_type = 0) {
  drm_amdgpu_info request{.return_pointer = reinterpret_cast<std::uintptr_t>(&answer),
                          .return_size = sizeof answer,
                          .query = query};
  request.query_fw.fw_type = firmware_type;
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

std::map<std::string, std::uint32_t> Firmware(const Descriptor& node) {
  const std::map<std::string, std::uint32_t> blocks = {
      {"VCE", AMDGPU_INFO_FW_VCE},     {"UVD", AMDGPU_INFO_FW_UVD},
      {"MC", AMDGPU_INFO_FW_GMC},      {"ME", AMDGPU_INFO_FW_GFX_ME},
      {"PFP", AMDGPU_INFO_FW_GFX_PFP}, {"CE", AMDGPU_INFO_FW_GFX_CE},
      {"RLC", AMDGPU_INFO_FW_GFX_RLC}, {"MEC", AMDGPU_INFO_FW_GFX_MEC},
      {"SMC", AMDGPU_INFO_FW_SMC},     {"SDMA0", AMDGPU_INFO_FW_SDMA}};
  std::map<std::string, std::uint32_t> versions;
  for (const auto& [block, type] : blocks) {
    drm_amdgpu_info_firmware firmware{};
    if (!Query(node, AMDGPU_INFO_FW_VERSION, firmware, type)) continue;
    versions[block + ".fw"] = firmware.ver;
    versions[block + ".feat"] = firmware.feature;
  }
  return versions;
}

StatusOr<DrmFacts> ReadFacts(const std::string& path, bool in_full) {
  const Descriptor node(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!node) return SystemError("open", path);
  std::uint32_t working = 0;
  drm_amdgpu_info_device device{};
  errno = 0;
  if (!Query(node, AMDGPU_INFO_ACCEL_WORKING, working) || working == 0 ||
      !Query(node, AMDGPU_INFO_DEV_INFO, device)) {
    if (errno == ENOMEM) return SystemError("query", path);
    return Unavailable("the driver says that the GPU behind {} does not work", path);
  }
  // The VF mode of ids_flags, which Debian 12's header does not name yet.
  constexpr std::uint64_t kModeMask = 0x300;
  constexpr std::uint64_t kVirtualFunctionMode = 0x100;
  return DrmFacts{.is_apu = (device.ids_flags & AMDGPU_IDS_FLAGS_FUSION) != 0,
                  .is_virtual_function = (device.ids_flags & kModeMask) == kVirtualFunctionMode,
                  .family = static_cast<int>(device.family),
                  .name = in_full ? MarketingName(node) : "",
                  .firmware = in_full ? Firmware(node) : std::map<std::string, std::uint32_t>()};
}

StatusOr<DrmFacts> AskRenderNode(const std::string& path, bool in_full) {
  const ShortageWatch shortage;
  StatusOr<DrmFacts> facts = ReadFacts(path, in_full);
  if (facts.ok() || !shortage.happened()) return facts;
  return Status(StatusCode::kResourceExhausted, Message(facts.status()));
}

}  // namespace

Status ExplainSilence(const std::string& path, std::optional<Duration> hangs_for, bool is_starved) {
  if (!hangs_for)
    return Error(StatusCode::kResourceExhausted, "cannot start a thread to ask {}", path);
  if (is_starved && *hangs_for < kLongestStarvedProbe)
    return Error(StatusCode::kResourceExhausted, "{} hangs, but the node is starved", path);
  return Unavailable("{} hangs", path);
}

std::string RenderNode(const Gpu& gpu) { return fmt::format("dri/renderD{}", gpu.render_minor); }

std::vector<std::string> DrmNodes(const Gpu& gpu) {
  if (!gpu.card_minor) return {RenderNode(gpu)};
  return {fmt::format("dri/card{}", *gpu.card_minor), RenderNode(gpu)};
}

std::vector<StatusOr<DrmFacts>> RenderNodeProber::Probe(const std::vector<Gpu>& gpus,
                                                        Duration patience) {
  std::vector<TimeoutRunner<StatusOr<DrmFacts>>::Call> calls;
  for (const Gpu& gpu : gpus) {
    const std::string path = dev_root_ + "/" + RenderNode(gpu);
    calls.push_back({path, [path, in_full = in_full_] { return AskRenderNode(path, in_full); }});
  }
  // A wait that ends this late shows a lack of CPU that only this process may have.
  const Deadline overdue = After(patience + std::chrono::seconds(1));
  auto answers = calls_.Run(calls, patience);
  std::vector<StatusOr<DrmFacts>> results;
  results.reserve(calls.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    if (answers[i]) {
      results.push_back(*std::move(answers[i]));
      continue;
    }
    const Deadline now = Clock::now();
    if (now > overdue || IsNodeStarved()) starved_until_ = now + std::chrono::seconds(15);
    std::optional<Duration> hangs_for;
    if (const std::optional<Deadline> since = calls_.HangsSince(calls[i].key))
      hangs_for = std::chrono::floor<Duration>(now - *since);
    results.emplace_back(ExplainSilence(calls[i].key, hangs_for, now < starved_until_));
  }
  return results;
}

}  // namespace amvgpu
