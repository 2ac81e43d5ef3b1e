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

std::string BelowMount(const std::string& name) {
  static const Fd folder = [] {
    std::filesystem::create_directory(kServedFolder);
    return Fd(
        Check(open(kServedFolder, O_PATH | O_CLOEXEC), fmt::format("open {}", kServedFolder)));
  }();
  return fmt::format("/proc/self/fd/{}/{}", folder.get(), name);
}

template <typename Value>
void WriteServed(const Card& card, const std::filesystem::path& path, const Value& value) {
  const std::string name = fmt::format("{}-{}", path.filename().string(), card.address());
  WriteValue(BelowMount(name), value);
  if (!std::filesystem::is_symlink(path)) MakeLink(path, fmt::format("{}/{}", kServedFolder, name));
}

template <typename Value>
void WriteSensor(const Card& card, const std::string& path, const Value& value) {
  card.model->can_sleep() ? WriteServed(card, path, value) : WriteValue(path, value);
}

void WriteModes(const Card& card, const Kernel& kernel) {
  const std::string folder = PciFolder(card);
  WriteServed(card, folder + "/current_compute_partition", card.compute_mode);
  WriteServed(card, folder + "/current_memory_partition", card.memory_mode);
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
    WriteSensor(card, stem + "_input", card.faults.hot ? kCritical + 5000 : 45'000);
  }
  WriteValue(SensorFolder(card) + "/name", "amdgpu");
}

}  // namespace

std::string PciFolder(const Card& card) { return "/sys/devices/pci0000:00/" + card.address(); }

std::string ReadServedFile(const std::string& name) { return ReadText(BelowMount(name)); }

void PublishPower(const Card& card) {
  const std::string folder = PciFolder(card) + "/power";
  WriteValue(folder + "/runtime_status", card.power.asleep ? "suspended" : "active");
  if (!card.model->can_sleep()) return WriteValue(folder + "/control", "on");
  WriteServed(card, folder + "/control", card.power.may_sleep ? "auto" : "on");
  WriteServed(card, folder + "/autosuspend_delay_ms", card.power.delay.count());
}

void Wake(Card& card) {
  const bool was_asleep = card.power.asleep;
  card.power.Use();
  if (was_asleep) PublishPower(card);
}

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
  WriteInPlace(folder + "/mem_info_vram_total", model.vram_bytes());
  WriteInPlace(folder + "/mem_info_vis_vram_total", model.vram_bytes());  // a resizable BAR
  WriteValue(folder + "/mem_info_gtt_total", model.gtt_bytes());
  if (card.unique_id != 0)
    WriteValue(folder + "/unique_id", fmt::format("{:016x}", card.unique_id));
  if (model.is_instinct()) {
    WriteValue(folder + "/product_name", model.board_name);
    WriteErrors(card);
  }
  if (!card.compute_mode.empty()) WriteModes(card, kernel);
  WriteTemperatures(card);
  PublishPower(card);
  MakeLink(folder + "/subsystem", "/sys/bus/pci");
  MakeLink(folder + "/driver", "/sys/bus/pci/drivers/amdgpu");
  MakeLink("/sys/bus/pci/devices/" + card.address(), folder);
  MakeLink("/sys/bus/pci/drivers/amdgpu/" + card.address(), folder);
}

void PublishUse(const Machine& machine) {
  for (const Card& card : machine.cards) {
    const std::uint64_t used = card.model->is_apu() ? 0 : card.used();
    WriteInPlace(PciFolder(card) + "/mem_info_vram_used", used);
    WriteValue(PciFolder(card) + "/mem_info_vis_vram_used", used);
    WriteSensor(card, PciFolder(card) + "/gpu_busy_percent", card.busy_percent);
    WriteSensor(card, SensorFolder(card) + "/power1_input",
                (140 + 6 * card.busy_percent) * 1'000'000);
  }
}

}  // namespace amvgpu::sim
