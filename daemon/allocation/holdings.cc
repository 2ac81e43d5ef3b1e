#include "daemon/allocation/holdings.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/json.h"
#include "base/text.h"
#include "daemon/allocation/decide.h"
#include "daemon/allocation/setup.h"
#include "model/request.h"

namespace amvgpu {
namespace {

// Each once. Null stands for a slot that this node does not offer.
Devices DevicesBehind(const CheckpointEntry& entry, const Inventory& inventory) {
  Devices devices;
  for (const std::string& slot : entry.slots) {
    if (const OfferedDevice* const device = FindBySlot(inventory, slot); !Contains(devices, device))
      devices.push_back(device);
  }
  return devices;
}

Holding ForeignHolding(const Pod& pod, const Checkpoint& checkpoint, const Inventory& inventory) {
  Holding holding{.pod_uid = pod.uid, .pod = pod.name, .leaving = pod.deleting};
  if (!HasDevices(checkpoint, pod.uid)) return holding;
  holding.loads = BookedUsage(pod);
  if (!holding.loads.empty()) {
    const json::value lists =
        ParseJson(ValueOf(pod.annotations, names::kAllocatedCus)).value_or(json::value());
    for (const auto& [id, load] : holding.loads)
      holding.cus[id] = ParseCuList(AsString(At(lists, {id}))).value_or(CuSet());
    return holding;
  }
  for (const CheckpointEntry& entry : checkpoint) {
    if (entry.pod_uid != pod.uid) continue;
    for (const OfferedDevice* const device : DevicesBehind(entry, inventory)) {
      if (device == nullptr) continue;
      holding.loads[device->info.id] = {1, device->info.memory, device->info.cus};
      holding.cus[device->info.id] = CuRange(0, device->info.cus);
    }
  }
  return holding;
}

Status CheckCard(const Grant& grant, const Holding& own, const Holdings& holdings,
                 const Device& card) {
  DeviceUsage others;
  CuSet others_cus;
  std::vector<std::string> holders;
  for (const Holding& holding : holdings) {
    const DeviceUsage* const load = Find(holding.loads, card.id);
    if (load == nullptr || holding.pod_uid == grant.pod_uid ||
        (!holding.started && holding.sequence > grant.sequence))
      continue;
    others += *load;
    // Of two overlapping masks the later one waits, unless rounding made it share.
    const CuSet* const cus = Find(holding.cus, card.id);
    if (cus != nullptr && holding.sequence < grant.sequence && !grant.shares_cus)
      others_cus |= *cus;
    holders.push_back(holding.pod.Text() + (holding.leaving ? " (stopping)" : ""));
  }
  const DeviceUsage& wanted = own.loads.at(card.id);
  std::string shortfall;
  if (others.memory + wanted.memory > card.memory) {
    shortfall = fmt::format("{} MiB are granted and {} are free", wanted.memory.count,
                            std::max(card.memory - others.memory, MiB{}).count);
  } else if (others.cus + wanted.cus > card.cus) {
    shortfall = fmt::format("{} CUs are granted and {} are free", wanted.cus.count,
                            std::max(card.cus - others.cus, Cus{}).count);
  } else if (const CuSet taken = others_cus & own.cus.at(card.id); taken.any()) {
    shortfall = fmt::format("CUs {} are still in use", FormatCuList(taken));
  } else {
    return OkStatus();
  }
  return Error(StatusCode::kResourceExhausted, "no room on GPU {}: {}{}", card.address, shortfall,
               holders.empty() ? "" : "; it is held by " + Join(holders, ", "));
}

}  // namespace

Holding HoldingOf(const Grant& grant, bool init_done) {
  Holding holding{.pod_uid = grant.pod_uid,
                  .pod = grant.pod,
                  .sequence = grant.sequence,
                  .started = grant.started};
  PeakUsage load(init_done);
  for (const ContainerGrant& container : grant.containers) {
    if (init_done && container.role == Role::kInit) continue;
    std::vector<DeviceShare> shares;
    for (const DeviceGrant& card : container.cards) {
      shares.push_back({.id = card.id, .memory = card.memory, .cus = card.booked});
      holding.cus[card.id] |= card.cus;
    }
    load.Add(container.role, shares);
  }
  holding.loads = load.Peak();
  return holding;
}

Holdings CollectHoldings(const Grants& grants, const std::vector<Pod>& pods,
                         const Checkpoint& checkpoint, const Inventory& inventory) {
  Holdings holdings;
  for (const auto& [uid, grant] : grants) {
    const Pod* const pod = FindBy(pods, &Pod::uid, uid);
    if (pod != nullptr && pod->finished()) continue;
    holdings.push_back(HoldingOf(grant, pod != nullptr && pod->init_done));
    holdings.back().leaving = pod == nullptr || pod->deleting;
  }
  for (const Pod& pod : pods) {
    if (pod.finished() || grants.contains(pod.uid)) continue;
    if (Holding holding = ForeignHolding(pod, checkpoint, inventory); !holding.loads.empty())
      holdings.push_back(std::move(holding));
  }
  return holdings;
}

std::string BookWholeCards(const Pod& pod, const Checkpoint& checkpoint,
                           const Inventory& inventory) {
  if (!HasDevices(checkpoint, pod.uid)) return "";
  Booking booking(pod.containers.size());
  for (size_t i = 0; i < booking.size(); ++i) {
    for (const CheckpointEntry& entry : checkpoint) {
      if (entry.pod_uid != pod.uid || entry.container != pod.containers[i].name) continue;
      for (const OfferedDevice* const device : DevicesBehind(entry, inventory)) {
        if (device != nullptr)
          booking[i].push_back(
              {device->info.id, device->info.type, device->info.memory, device->info.cus});
      }
    }
    if (booking[i].empty() == WantsDevices(pod.containers[i])) return "";
  }
  return EncodeBooking(booking);
}

Status CheckForeignSetup(const CheckpointEntry& entry, const Pod& pod, const Inventory& inventory) {
  const Booking booking = ReadBooking(pod).value_or(Booking());
  Devices devices;
  for (size_t i = 0; i < booking.size(); ++i) {
    if (pod.containers[i].name != entry.container) continue;
    for (const DeviceShare& share : booking[i]) devices.push_back(FindById(inventory, share.id));
  }
  if (devices.empty()) devices = DevicesBehind(entry, inventory);
  if (Contains(devices, nullptr)) return OkStatus();  // an id of a form that we do not know
  const Setup& stored = entry.setup;
  const Setup own = SetupForDevices(devices, /*use_cdi=*/false);
  const Setup own_by_cdi = SetupForDevices(devices, /*use_cdi=*/true);
  const auto is_foreign = [&](const std::string& name) {
    return !Contains(own.device_nodes, name) && !Contains(own_by_cdi.cdi_names, name);
  };
  return FindIf(stored.device_nodes, is_foreign) == nullptr &&
                 FindIf(stored.cdi_names, is_foreign) == nullptr
             ? OkStatus()
             : Renumbered();
}

Status CheckRoom(const Grant& grant, const Holdings& holdings, const Inventory& inventory) {
  const Holding own = HoldingOf(grant, /*init_done=*/false);
  for (const OfferedDevice& device : inventory) {
    if (own.loads.contains(device.info.id))
      RETURN_IF_ERROR(CheckCard(grant, own, holdings, device.info));
  }
  return OkStatus();
}

}  // namespace amvgpu
