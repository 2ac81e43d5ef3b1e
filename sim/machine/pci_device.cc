#include "sim/machine/pci_device.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "sim/system.h"

namespace amvgpu::sim {
namespace {

std::string SensorFolder(const Card& card) {
  return fmt::format("{}/hwmon/hwmon{}", PciFolder(card), card.index);
}

void WriteModes(const Card& card, const Kernel& kernel) {
  static const Fd below_mount = [] {
    std::filesystem::create_directory(kModesFolder);
    return Fd(Check(open(kModesFolder, O_PATH | O_CLOEXEC), "open the modes' folder"));
  }();
  const std::string folder = PciFolder(card);
  for (const auto& [kind, mode] :
       {std::pair{"compute", card.compute_mode}, {"memory", card.memory_mode}}) {
    const std::string name = fmt::format("{}-{}", kind, card.address());
    WriteValue(fmt::format("/proc/self/fd/{}/{}", below_mount.get(), name), mode);
    MakeLink(fmt::format("{}/current_{}_partition", folder, kind),
             fmt::format("{}/{}", kModesFolder, name));
  }
  if (card.model->is_virtual_function()) return;
  WriteValue(folder + "/available_compute_partition",
             fmt::to_string(fmt::join(ComputeModesOf(card), ", ")));
  if (!kernel.is_old)
    WriteValue(folder + "/available_memory_partition",
               fmt::to_string(fmt::join(MemoryModesOf(card), ", ")));
}

void WriteErrors(const Card& card) {
  const std::string folder = PciFolder(card) + "/ras";
  const Faults& faults = card.faults;
  WriteValue(folder + "/features", "feature mask: 0x7");
  WriteValue(
      folder + "/umc_err_count",
      fmt::format("ue: {}\nce: {}\nde: 0", faults.uncorrectable_errors, faults.corrected_errors));
  for (const char* block : {"gfx", "sdma"})
    WriteValue(fmt::format("{}/{}_err_count", folder, block), "ue: 0\nce: 0");
  std::string pages;
  for (int page = 1; page <= faults.failed_pages; ++page)
    pages += fmt::format("{:#010x} : 0x00001000 : F\n", page);
  WriteText(folder + "/gpu_vram_bad_pages", pages);
}

void WriteTemperatures(const Card& card) {
  constexpr int kCritical = 100'000;
  int number = 0;
  for (const char* label : {"edge", "junction", "mem"}) {
    const std::string stem = fmt::format("{}/temp{}", SensorFolder(card), ++number);
    if (number == 1 && card.model->xccs > 1) continue;  // the MI300 has no edge sensor
    WriteValue(stem + "_label", label);
    WriteValue(stem + "_crit", kCritical);
    WriteValue(stem + "_input", card.faults.hot ? kCritical + 5000 : 45'000);
  }
  WriteValue(SensorFolder(card) + "/name", "amdgpu");
}

}  // namespace

std::string PciFolder(const Card& card) { return "/sys/devices/pci0000:00/" + card.address(); }

void PublishPciDevice(const Card& card, const Kernel& kernel) {
  const Model& model = *card.model;
  const std::string folder = PciFolder(card);
  WriteValue(folder + "/vendor", "0x1002");
  // The MI300 and later are processing accelerators, and the others display controllers.
  WriteValue(folder + "/class", model.xccs > 1 ? "0x120000" : "0x038000");
  WriteValue(folder + "/device", fmt::format("{:#06x}", model.device_id));
  WriteValue(folder + "/subsystem_vendor", "0x1002");
  WriteValue(folder + "/subsystem_device", fmt::format("{:#06x}", model.device_id));
  WriteValue(folder + "/revision", fmt::format("{:#04x}", model.revision));
  WriteValue(folder + "/uevent", "DRIVER=amdgpu\nPCI_SLOT_NAME=" + card.address());
  WriteValue(folder + "/numa_node", model.is_apu() ? -1 : 0);
  WriteValue(folder + "/mem_info_vram_total", model.vram_bytes());
  WriteValue(folder + "/mem_info_vis_vram_total", model.vram_bytes());  // a resizable BAR
  WriteValue(folder + "/mem_info_gtt_total", (model.is_apu() ? model.memory_mib : 262144) << 20);
  if (card.unique_id != 0)
    WriteValue(folder + "/unique_id", fmt::format("{:016x}", card.unique_id));
  if (!model.board_name.empty()) {
    WriteValue(folder + "/product_name", model.board_name);
    WriteErrors(card);
  }
  if (!card.compute_mode.empty()) WriteModes(card, kernel);
  WriteTemperatures(card);
  MakeLink(folder + "/subsystem", "/sys/bus/pci");
  MakeLink(folder + "/driver", "/sys/bus/pci/drivers/amdgpu");
  MakeLink("/sys/bus/pci/devices/" + card.address(), folder);
  MakeLink("/sys/bus/pci/drivers/amdgpu/" + card.address(), folder);
}

void PublishUse(const Machine& machine) {
  for (const Card& card : machine.cards) {
    std::uint64_t used = 0;
    for (const Gpu& gpu : machine.gpus) {
      if (gpu.card == &card && !card.model->is_apu()) used += gpu.used;
    }
    WriteValue(PciFolder(card) + "/mem_info_vram_used", used);
    WriteValue(PciFolder(card) + "/mem_info_vis_vram_used", used);
    WriteValue(PciFolder(card) + "/gpu_busy_percent", card.busy_percent);
    WriteValue(SensorFolder(card) + "/power1_input", (140 + 6 * card.busy_percent) * 1'000'000);
  }
}

}  // namespace amvgpu::sim
