#include "daemon/allocation/vram_totals.h"

#include "base/collections.h"
#include "base/files.h"

namespace amvgpu {

std::string VramTotal::TextOfUse(Bytes used) const {
  return fmt::format("{:<14}\n", std::min(used + withheld, size).count);
}

std::vector<VramTotal> VramTotalsOf(const Grant& grant, const ContainerGrant& container,
                                    const Inventory& inventory, const StateLayout& state) {
  std::vector<VramTotal> totals;
  for (size_t i = 0; i < container.cards.size() && !container.whole; ++i) {
    const OfferedDevice* const device = FindById(inventory, container.cards[i].id);
    if (device == nullptr) continue;
    VramTotal* total = FindBy(totals, &VramTotal::address, device->gpu.address);
    if (total == nullptr) {
      total = &totals.emplace_back(VramTotal{device->gpu.address,
                                             state.VramTotal(grant.pod_uid, container.name, i),
                                             state.VramUse(grant.pod_uid, container.name, i)});
    }
    total->devices.push_back(container.cards[i].id);
    const MiB limit = container.cards[i].limit();
    const MiB shown = std::max(container.cards[i].ceiling, limit);
    total->size += ToBytes(shown);
    total->withheld += ToBytes(shown - limit);
  }
  return totals;
}

std::vector<Setup::Mount> MountsOfTotals(const std::vector<VramTotal>& totals,
                                         const std::string& sysfs_root) {
  std::vector<Setup::Mount> mounts;
  for (const VramTotal& total : totals) {
    const std::string card = fmt::format("/bus/pci/devices/{}/", total.address);
    // A smaller figure stays true of the slice, as with a small BAR or an APU's carve-out.
    const auto is_large = [&](const char* name) {
      return ReadNumber(sysfs_root + card + name).value_or(0) >= total.size.count;
    };
    for (const char* name : {"mem_info_vram_total", "mem_info_vis_vram_total"}) {
      if (is_large(name)) mounts.push_back({"/sys" + card + name, total.file});
    }
    if (is_large("mem_info_vram_total") && Exists(sysfs_root + card + "mem_info_vram_used"))
      mounts.push_back({"/sys" + card + "mem_info_vram_used", total.file_of_use});
  }
  return mounts;
}

}  // namespace amvgpu
