#include "model/device.h"

#include <algorithm>
#include <limits>

#include "base/collections.h"
#include "model/card_name.h"

namespace amvgpu {
bool IsListed(const Device& device, const std::vector<std::string>& ids_or_addresses) {
  return FindIf(ids_or_addresses, [&](const std::string& entry) {
           return NamesDevice(entry, device.id, device.address);
         }) != nullptr;
}

bool AreLinked(const Device& a, const Device& b) {
  return a.xgmi_peers.Has(b.address) && b.xgmi_peers.Has(a.address);
}

bool AreAlike(const Device& a, const Device& b) {
  const auto key = [](const Device& device) {
    return std::tie(device.memory, device.cus, device.cus_per_wgp, device.cu_unit, device.parts,
                    device.type, device.partition_profile);
  };
  return key(a) == key(b);
}

}  // namespace amvgpu
