#include "daemon/allocation/vram_totals.h"

#include "base/collections.h"
#include "base/files.h"

namespace amvgpu {

std::vector<VramTotal> VramTotalsOf(const Grant& grant, const ContainerGrant& container,
                                    const Inventory& inventory, const StateLayout& state) {
  std::vector<VramTotal> totals;
  for (size_t i = 0; i < container.cards.size() && !container.whole; ++i) {
    const OfferedDevice* const device = FindById(inventory, container.cards[i].id);
    if (device == nullptr) continue;
    VramTotal* total = FindBy(totals, &VramTotal::address, device->gpu.address);
    if (total == nullptr) {
      total = &totals.emplace_back(
          VramTotal{device->gpu.address, state.VramTotal(grant.pod_uid, container.name, i)});
    }
    total->size += ToBytes(container.cards[i].memory);
  }
  return totals;
}

std::vector<Setup::Mount> MountsOfTotals(const std::vector<VramTotal>& totals,
                                         const std::string& sysfs_root) {
  std::vector<Setup::Mount> mounts;
  for (const VramTotal& total : totals) {
    for (const char* name : {"mem_info_vram_total", "mem_info_vis_vram_total"}) {
      const std::string path = fmt::format("/bus/pci/devices/{}/{}", total.address, name);
      // A smaller figure stays true of the slice, as with a small BAR or an APU's carve-out.
      if (ReadNumber(sysfs_root + path).value_or(0) >= total.size.count)
        mounts.push_back({"/sys" + path, total.file});
    }
  }
  return mounts;
}

}  // namespace amvgpu
