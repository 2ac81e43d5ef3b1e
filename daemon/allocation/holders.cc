#include "daemon/allocation/holders.h"

#include <algorithm>
#include <tuple>

#include "api/booking.h"
#include "base/collections.h"
#include "base/json.h"
#include "daemon/allocation/claims.h"

namespace amvgpu {
namespace {

Holder EmptyHolder(const std::string& uid, const Pod* pod) {
  return {.pod_uid = uid,
          .pod = pod == nullptr ? PodName() : pod->name,
          .leaving = pod == nullptr || pod->deleting};
}

// Returns null, and adds nothing, for an init container that has ended.
Holder::OfContainer* AddContainer(Holder& holder, const Pod* pod, const std::string& name,
                                  Allocation allocation) {
  std::vector<std::string> runtime_ids;
  if (pod != nullptr) {
    // The entries for requests come last, so a claim's slice gets their role.
    for (const Container& container : pod->containers) {
      if (container.name == name) allocation.role = container.role;
      if (!container.request && SliceNameOf(*pod, container) == name)
        runtime_ids.push_back(container.runtime_id);
    }
  }
  if (allocation.shares.empty() ||
      (pod != nullptr && pod->init_done && allocation.role == Role::kInit))
    return nullptr;
  Holder::OfContainer* const earlier = FindBy(holder.containers, &Holder::OfContainer::name, name);
  if (earlier == nullptr || holder.claim_id.empty())
    return &holder.containers.emplace_back(
        Holder::OfContainer{name, std::move(runtime_ids), std::move(allocation)});
  for (DeviceShare& share : allocation.shares)
    earlier->allocation.shares.push_back(std::move(share));
  return earlier;
}

void SumUp(Holder& holder, const Inventory& inventory) {
  Allocations allocations;
  allocations.reserve(holder.containers.size());
  for (const Holder::OfContainer& it : holder.containers) allocations.push_back(it.allocation);
  std::vector<Device> devices;
  for (const Allocation& allocation : allocations) {
    for (const DeviceShare& share : allocation.shares) {
      if (const OfferedDevice* const device = FindById(inventory, share.id))
        devices.push_back(device->info);
    }
  }
  holder.usage = PeakUsage(allocations, devices, /*init_done=*/false);
}

// Nothing if the pod has no true booking.
std::optional<Holder> HolderByBooking(const Pod& pod, const NodeFacts& facts) {
  // In exclusive mode only a slice from before the change of mode has one.
  const auto is_its_slice = [&](const CheckpointEntry& it) {
    return it.pod_uid == pod.uid && AreSliceSlots(it.slots);
  };
  if (facts.mode == Mode::kExclusive && std::ranges::none_of(facts.checkpoint, is_its_slice))
    return std::nullopt;
  const Allocations allocations = ReadAllocations(pod).value_or(Allocations());
  if (std::ranges::all_of(allocations, [](const Allocation& it) { return it.shares.empty(); }))
    return std::nullopt;
  Holder holder = EmptyHolder(pod.uid, &pod);
  holder.claim_id = ClaimIdOf(pod);
  holder.admitted = WasPrepared(pod) || HasDevices(facts.checkpoint, pod.uid);
  for (size_t i = 0; i < allocations.size(); ++i)
    AddContainer(holder, &pod, pod.containers[i].name, allocations[i]);
  SumUp(holder, facts.inventory);
  for (const auto& [id, usage] : holder.usage) holder.cus[id] = ReportedCus(pod, id);
  return holder;
}

void AddWholeDevices(Holder& holder, const Pod* pod, const CheckpointEntry& entry,
                     const Inventory& inventory) {
  const Holder::OfContainer* const added =
      AddContainer(holder, pod, entry.container, {Role::kApp, WholeDevicesOf(entry, inventory)});
  if (added == nullptr) return;
  for (const DeviceShare& share : added->allocation.shares) {
    holder.usage[share.id] = UsageOf(share, nullptr);
    holder.cus[share.id] = CuRange(0, share.cus);
  }
}

// A slice that pods share counts for the one that will keep it longest.
void CountSharedSlicesOnce(Holders& holders) {
  const auto rank = [](const Holder& it) { return std::tuple(it.admitted, !it.leaving); };
  std::map<std::string, Holder*> counted;
  for (Holder& holder : holders) {
    if (holder.claim_id.empty()) continue;
    Holder*& kept = counted.emplace(holder.claim_id, &holder).first->second;
    Holder* other = &holder;
    if (kept == other) continue;
    if (rank(*other) > rank(*kept)) std::swap(kept, other);
    if (other->admitted) {
      kept->sequence = std::min(kept->sequence, other->sequence);
      kept->started = kept->started || other->started;
    }
    other->usage.clear();
    other->cus.clear();
  }
}

}  // namespace

MiB BurstOn(const Holder& holder, const std::string& id) {
  MiB sum;
  for (const Holder::OfContainer& container : holder.containers) {
    if (const MiB* const burst = Find(container.burst, id)) sum += *burst;
  }
  return sum;
}

MiB TakenByBursts(const OfferedDevice& device, const Holders& holders) {
  MiB bursts;
  MiB kept;
  for (const Holder& holder : holders) {
    bursts += BurstOn(holder, device.info.id);
    if (const MiB* const own = Find(holder.kept_from_bursts, device.info.id))
      kept = std::max(kept, *own);
  }
  return bursts == MiB{} ? MiB{} : bursts + kept + device.unreliable_memory;
}

CuSet ReportedCus(const Pod& pod, const std::string& id) {
  const json::value lists =
      ParseJson(ValueOf(pod.annotations, names::kAllocatedCus)).value_or(json::value());
  return ParseCuList(AsString(At(lists, {id}))).value_or(CuSet());
}

Holder HolderOf(const Grant& grant, const Pod* pod, const Inventory& inventory) {
  Holder holder = EmptyHolder(grant.pod_uid, pod);
  holder.pod = grant.pod;
  holder.sequence = grant.sequence;
  holder.started = grant.started;
  holder.claim_id = grant.claim_id;
  for (const ContainerGrant& container : grant.containers) {
    Allocation allocation{container.role};
    for (const DeviceGrant& device : container.cards)
      allocation.shares.push_back({.id = device.id, .memory = device.memory, .cus = device.booked});
    Holder::OfContainer* const added =
        AddContainer(holder, pod, container.name, std::move(allocation));
    if (added == nullptr) continue;
    for (const DeviceGrant& device : container.cards) {
      holder.cus[device.id] |= device.cus;
      if (device.burst > MiB{}) {
        added->burst[device.id] = device.burst;
        holder.kept_from_bursts[device.id] = device.kept_from_bursts;
      }
      added->usable[device.id] = Cus{static_cast<std::int64_t>(device.cus.count())};
    }
  }
  SumUp(holder, inventory);
  return holder;
}

Holders ListHolders(const Grants& grants, const NodeFacts& facts) {
  Holders holders;
  for (const auto& [uid, grant] : grants) {
    const Pod* const pod = FindBy(facts.pods, &Pod::uid, uid);
    if (pod == nullptr || !pod->finished())
      holders.push_back(HolderOf(grant, pod, facts.inventory));
  }
  for (const Pod& pod : facts.pods) {
    if (pod.finished() || grants.contains(pod.uid)) continue;
    if (std::optional<Holder> holder = HolderByBooking(pod, facts))
      holders.push_back(*std::move(holder));
  }
  CountSharedSlicesOnce(holders);
  std::set<std::string> counted;
  for (const Holder& holder : holders) counted.insert(holder.pod_uid);
  for (const CheckpointEntry& entry : facts.checkpoint) {
    const Pod* const pod = FindBy(facts.pods, &Pod::uid, entry.pod_uid);
    const bool has_ended =
        pod == nullptr ? !facts.still_running.contains(entry.pod_uid) : pod->finished();
    if (has_ended || entry.setup.refuses() ||
        (entry.resource == names::kGpu && counted.contains(entry.pod_uid)))
      continue;
    Holder* holder = FindBy(holders, &Holder::pod_uid, entry.pod_uid);
    if (holder == nullptr) holder = &holders.emplace_back(EmptyHolder(entry.pod_uid, pod));
    AddWholeDevices(*holder, pod, entry, facts.inventory);
  }
  return holders;
}

ContainerShares SharesOf(const Holders& holders, const Inventory& inventory) {
  std::vector<const OfferedDevice*> in_rocm_order;
  in_rocm_order.reserve(inventory.size());
  for (const OfferedDevice& device : inventory) in_rocm_order.push_back(&device);
  std::ranges::sort(in_rocm_order, {}, [](const OfferedDevice* it) { return it->gpu.kfd_node; });
  ContainerShares rows;
  for (const Holder& holder : holders) {
    for (const auto& [name, runtime_ids, allocation, usable, burst] : holder.containers) {
      int position = 0;
      for (const OfferedDevice* offered : in_rocm_order) {
        const Device& device = offered->info;
        const DeviceShare* const share = FindBy(allocation.shares, &DeviceShare::id, device.id);
        if (share == nullptr) continue;
        const Cus cus = usable.contains(device.id) ? usable.at(device.id) : share->cus;
        rows.push_back({holder.pod_uid, holder.pod, holder.leaving, name, runtime_ids, position++,
                        device.id, device.address, MemoryOf(*share, &device),
                        cus > Cus{} ? cus : device.cus,
                        burst.contains(device.id) ? burst.at(device.id) : MiB{}});
      }
    }
  }
  return rows;
}

ContainerShares PodsOn(const std::string& address, const ContainerShares& shares) {
  ContainerShares pods;
  for (const ContainerShare& share : shares) {
    if (share.address == address &&
        FindBy(pods, &ContainerShare::pod_uid, share.pod_uid) == nullptr)
      pods.push_back(share);
  }
  return pods;
}

std::vector<const OfferedDevice*> DevicesBehind(const CheckpointEntry& entry,
                                                const Inventory& inventory) {
  std::vector<const OfferedDevice*> devices;
  for (const std::string& slot : entry.slots) {
    if (const OfferedDevice* const device = FindBySlot(inventory, slot); !Contains(devices, device))
      devices.push_back(device);
  }
  return devices;
}

std::vector<DeviceShare> WholeDevicesOf(const CheckpointEntry& entry, const Inventory& inventory) {
  std::vector<DeviceShare> shares;
  for (const OfferedDevice* const device : DevicesBehind(entry, inventory)) {
    if (device != nullptr)
      shares.push_back({device->info.id, device->info.type, device->info.memory, device->info.cus});
  }
  return shares;
}

}  // namespace amvgpu
