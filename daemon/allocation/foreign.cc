#include "daemon/allocation/foreign.h"

#include <algorithm>

#include "api/booking.h"
#include "api/requests.h"
#include "base/collections.h"
#include "daemon/allocation/setup.h"

namespace amvgpu {

std::string BookWholeCards(const Pod& pod, const Checkpoint& checkpoint,
                           const Inventory& inventory) {
  if (!HasDevices(checkpoint, pod.uid)) return "";
  Allocations allocations;
  for (const Container& container : pod.containers) {
    std::vector<DeviceShare>& shares = allocations.emplace_back(Allocation{container.role}).shares;
    for (const CheckpointEntry& entry : checkpoint) {
      if (entry.pod_uid != pod.uid || entry.container != container.name) continue;
      for (DeviceShare& share : WholeDevicesOf(entry, inventory))
        shares.push_back(std::move(share));
    }
    if (shares.empty() == WantsDevices(container)) return "";
  }
  return EncodeBooking(allocations);
}

Status CheckForeignSetup(const CheckpointEntry& entry, const Pod& pod, const Inventory& inventory) {
  const Allocations allocations = ReadAllocations(pod).value_or(Allocations());
  Devices devices;
  for (size_t i = 0; i < allocations.size(); ++i) {
    if (pod.containers[i].name != entry.container) continue;
    for (const DeviceShare& share : allocations[i].shares)
      devices.push_back(FindById(inventory, share.id));
  }
  if (devices.empty()) devices = DevicesBehind(entry, inventory);
  if (Contains(devices, nullptr)) return OkStatus();  // an id of a form that we do not know
  const Setup own = SetupForDevices(devices, /*use_cdi=*/false);
  const Setup own_by_cdi = SetupForDevices(devices, /*use_cdi=*/true);
  const auto is_own = [&](const std::string& name) {
    return Contains(own.device_nodes, name) || Contains(own_by_cdi.cdi_names, name);
  };
  return std::ranges::all_of(WithoutPartitionsCardNodes(entry.setup.device_nodes, devices),
                             is_own) &&
                 std::ranges::all_of(entry.setup.cdi_names, is_own)
             ? OkStatus()
             : Renumbered();
}

}  // namespace amvgpu
