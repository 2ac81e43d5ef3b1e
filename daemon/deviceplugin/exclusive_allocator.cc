#include "daemon/deviceplugin/exclusive_allocator.h"

#include <algorithm>

#include "base/text.h"
#include "daemon/deviceplugin/preference.h"
#include "daemon/deviceplugin/records.h"

namespace amvgpu {
namespace {

StatusOr<Devices> DevicesInSlots(const SlotIds& slots, const Inventory& inventory) {
  Devices devices;
  for (const std::string& slot : slots) {
    devices.push_back(FindBySlot(inventory, slot));
    if (devices.back() == nullptr) return Unavailable("this node offers no GPU {}", Quote(slot));
  }
  return devices;
}

}  // namespace

SlotIds ExclusiveAllocator::Prefer(const SlotIds& available, const SlotIds& required,
                                   size_t count) {
  return PreferByTopology(available, required, count, *inventory_.inventory(), options_.spread);
}

StatusOr<Setup> ExclusiveAllocator::Allocate(const SlotIds& slots) {
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  ASSIGN_OR_RETURN(const Devices devices, DevicesInSlots(slots, *inventory));
  log::Info("granted {}", Join(slots, ", "));
  return SetupForDevices(devices, options_.use_cdi);
}

Status ExclusiveAllocator::PreStart(const SlotIds& slots) {
  // A slice from before a change of mode: its slots need not be on its cards.
  if (AreSliceSlots(slots)) return OkStatus();
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory_to_start();
  ASSIGN_OR_RETURN(const Devices devices, DevicesInSlots(slots, *inventory));
  ASSIGN_OR_RETURN(Checkpoint checkpoint, ReadCheckpoint(options_.kubelet_dir));
  ASSIGN_OR_RETURN(const Checkpoint entries, EntriesOf(std::move(checkpoint), slots));
  for (const CheckpointEntry& entry : entries) {
    if (entry.pod_uid != entries.front().pod_uid)
      return Unavailable("kubelet has given {} to two pods; delete this one", Join(slots, ", "));
  }
  RETURN_IF_ERROR(CheckStoredSetup(entries.front().setup, devices));
  dmem_.CapExclusive(entries.front().pod_uid);
  return OkStatus();
}

}  // namespace amvgpu
