#include "model/request.h"

#include <algorithm>

namespace amvgpu {

bool Request::Selects(const Device& device) const {
  return std::ranges::all_of(selectors,
                             [&](const DeviceSelector& it) { return it.Matches(device); });
}

bool Request::IsWithin(const Device& device) const {
  return MemoryOn(device) <= device.memory && (!cus || *cus <= device.cus);
}

Percent Request::AskedCoreShare(const Device* device) const {
  if (!cus) return cores.value_or(Percent{100});
  if (device == nullptr || *cus >= device->cus) return Percent{100};
  return Percent{(100 * cus->count + device->cus.count - 1) / device->cus.count};
}

MiB Request::MemoryOn(const Device& device) const {
  if (memory) return *memory;
  if (!memory_share) return device.memory;
  return std::max(MiB{1}, MiB{device.memory.count * memory_share->count / 100});
}

Cus Request::CusOn(const Device& device) const {
  if (shares_compute) return {};
  if (cus && *cus > device.cus) return *cus;
  const auto round_up = [](std::int64_t count, int unit) {
    return (count + unit - 1) / unit * unit;
  };
  // A mask has whole units, and a claim must get no fewer CUs than it asks for.
  const std::int64_t share =
      cus ? round_up(cus->count, std::max(device.cu_unit, 1))
          : std::max<std::int64_t>(1, device.cus.count * cores.value_or(Percent{100}).count / 100);
  const std::int64_t in_wgps = round_up(share, device.cus_per_wgp);
  return std::min(Cus{std::max<std::int64_t>(in_wgps, device.cu_unit)},
                  std::max(device.cus, Cus{1}));
}

}  // namespace amvgpu
