#include "api/registration.h"

#include <algorithm>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/profile.h"

namespace amvgpu {
namespace {

int PartsOf(const Device& device, const std::vector<Device>& devices) {
  constexpr int kUsualDies = 8;
  if (const int fixed = PartitionsIn(device.mode); fixed > 0) return fixed;
  // One for each compute die: 8, or on an MI300A 6. Some may not be listed.
  const auto listed = std::count_if(devices.begin(), devices.end(),
                                    [&](const Device& it) { return it.address == device.address; });
  return device.address.empty() || listed >= kUsualDies - 1 || listed == 1
             ? kUsualDies
             : static_cast<int>(listed);
}

}  // namespace

StatusOr<NodeDevices> ReadNodeDevices(const Node& node) {
  NodeDevices result;
  const std::vector<std::string> cordoned =
      SplitList(ValueOf(node.annotations, names::kCordonedCards));
  const std::string* const registration = Find(node.annotations, names::kRegistration);
  if (registration == nullptr) return result;
  ASSIGN_OR_RETURN(std::vector<Device> devices, DecodeDevices(*registration));
  result.devices.reserve(devices.size());
  for (Device& device : devices) {
    if (device.type.empty()) device.type = "AMD";
    if (ToLower(device.type).find("amd") == std::string::npos) {
      result.has_foreign_devices = true;
      continue;
    }
    // A booking could not name it.
    if ((device.id + device.type).find_first_of(",:;") != std::string::npos ||
        FindBy(result.devices, &Device::id, device.id) != nullptr)
      device.healthy = false;
    if (IsListed(device, cordoned)) result.cordoned.push_back(device.id);
    result.devices.push_back(std::move(device));
  }
  for (Device& device : result.devices) device.parts = PartsOf(device, result.devices);
  return result;
}

}  // namespace amvgpu
