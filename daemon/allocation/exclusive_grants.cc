#include "daemon/allocation/exclusive_grants.h"

#include "base/collections.h"
#include "daemon/allocation/holders.h"

namespace amvgpu {

Grants GrantsOfExclusivePartitions(const Checkpoint& checkpoint, const Inventory& inventory,
                                   const std::vector<Pod>& pods) {
  Grants grants;
  for (const CheckpointEntry& entry : checkpoint) {
    if (AreSliceSlots(entry.slots)) continue;
    const Pod* const pod = FindBy(pods, &Pod::uid, entry.pod_uid);
    const Grant empty{.pod_uid = entry.pod_uid,
                      .pod = pod == nullptr ? PodName() : pod->name,
                      .started = true,
                      .containers = {{.name = entry.container, .whole = true}}};
    for (const OfferedDevice* const device : DevicesBehind(entry, inventory)) {
      if (device == nullptr || !device->gpu.is_partition()) continue;
      std::vector<DeviceGrant>& cards =
          grants.emplace(entry.pod_uid, empty).first->second.containers.front().cards;
      // kubelet gives an init container's devices to the containers after it.
      if (FindBy(cards, &DeviceGrant::id, device->info.id) == nullptr)
        cards.push_back({.id = device->info.id, .memory = device->info.memory});
    }
  }
  return grants;
}

}  // namespace amvgpu
