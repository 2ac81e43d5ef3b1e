#include "model/allocation.h"

#include "base/collections.h"

namespace amvgpu {

MiB MemoryOf(const DeviceShare& share, const Device* device) {
  return share.memory == MiB{} && device != nullptr ? device->memory
                                                    : std::max(share.memory, MiB{});
}

void DeviceUsage::RaiseTo(const DeviceUsage& floor) {
  *this = {std::max(slots, floor.slots), std::max(memory, floor.memory), std::max(cus, floor.cus),
           std::max(unmasked, floor.unmasked)};
}

DeviceUsage UsageOf(const DeviceShare& share, const Device* device) {
  return {1, MemoryOf(share, device), std::max(share.cus, Cus{}), share.cus == Cus{} ? 1 : 0};
}

UsageByDevice& UsageByDevice::operator+=(const UsageByDevice& more) {
  for (const auto& [id, usage] : more) (*this)[id] += usage;
  return *this;
}

void UsageByDevice::RaiseTo(const UsageByDevice& floor) {
  for (const auto& [id, usage] : floor) (*this)[id].RaiseTo(usage);
}

UsageByDevice PeakUsage(const Allocations& allocations, const std::vector<Device>& devices,
                        bool init_done) {
  Peak<UsageByDevice> peak(init_done);
  for (const auto& [role, shares] : allocations) {
    UsageByDevice own;
    for (const DeviceShare& share : shares)
      own[share.id] += UsageOf(share, FindBy(devices, &Device::id, share.id));
    peak.Add(role, own);
  }
  return peak.Get();
}

ResourceQuotaLimit ResourceQuotaLimit::Less(const ResourceQuotaUse& use) const {
  ResourceQuotaLimit left;
  if (memory) left.memory = std::max(*memory - use.memory, MiB{});
  if (cores) left.cores = std::max(*cores - use.cores, Percent{});
  if (devices) left.devices = std::max<std::int64_t>(*devices - use.devices, 0);
  return left;
}

}  // namespace amvgpu
