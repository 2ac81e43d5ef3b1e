#include "model/request.h"

#include <algorithm>

namespace amvgpu {
MiB Request::MemoryOn(const Device& device) const {
  if (memory) return *memory;
  if (!memory_share) return device.memory;
  return std::max(MiB{1}, MiB{device.memory.count * memory_share->count / 100});
}

Cus Request::CusOn(const Device& device) const {
  if (shares_compute) return {};
  const std::int64_t share = std::max<std::int64_t>(1, device.cus.count * CoreShare().count / 100);
  const std::int64_t in_wgps =
      (share + device.cus_per_wgp - 1) / device.cus_per_wgp * device.cus_per_wgp;
  return std::min(Cus{std::max<std::int64_t>(in_wgps, device.cu_unit)},
                  std::max(device.cus, Cus{1}));
}

}  // namespace amvgpu
