#include "daemon/allocation/decide.h"

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "api/resize.h"
#include "api/workload_options.h"
#include "base/collections.h"
#include "base/text.h"
#include "daemon/allocation/claims.h"

namespace amvgpu {
namespace {

StatusOr<DeviceGrant> CheckShare(const DeviceShare& share, const Request& request,
                                 const Device& card) {
  const MiB memory = share.memory < MiB{} ? share.memory : MemoryOf(share, &card);
  const MiB most_memory = std::min(request.MemoryOn(card), card.memory);
  if (memory <= MiB{} || memory > most_memory) {
    return Invalid("it books {} MiB, where the limits and the card allow {}", memory.count,
                   most_memory.count);
  }
  const bool escapes_mask = share.cus == Cus{} && request.CusOn(card) < card.cus;
  if (share.cus < Cus{} || share.cus > request.CusOn(card) || escapes_mask) {
    return Invalid("it books {} CUs, where the limits allow 1 to {}", share.cus.count,
                   request.CusOn(card).count);
  }
  return DeviceGrant{.id = card.id, .memory = memory, .booked = share.cus};
}

StatusOr<ContainerGrant> CheckContainer(const Container& container,
                                        const std::vector<DeviceShare>& shares,
                                        const Inventory& inventory, bool by_scheduler) {
  ASSIGN_OR_RETURN(const Request request, ReadRequest(container));
  const auto refuse = [&](const std::string& why) {
    return WithReason(
        Invalid("container {}: {} is invalid: {}", container.name, names::kAllocated, why),
        reasons::kInvalidBooking);
  };
  if (std::ssize(shares) != request.devices)
    return refuse(fmt::format("it books {} cards, and {} is {}", shares.size(), names::kGpu,
                              request.devices));

  ContainerGrant grant{.name = container.name, .role = container.role, .whole = true};
  for (const DeviceShare& share : shares) {
    const OfferedDevice* const device = FindById(inventory, share.id);
    if (device == nullptr) {
      // A scheduler may have booked a card that has just gone. Another pod would get another.
      const Status refusal = refuse("this node offers no GPU " + Quote(share.id));
      return by_scheduler ? Unavailable("{}", Message(refusal)) : refusal;
    }
    if (FindBy(grant.cards, &DeviceGrant::id, share.id) != nullptr)
      return refuse("it books one card twice");
    const StatusOr<DeviceGrant> card = CheckShare(share, request, device->info);
    if (!card.ok()) return refuse(Message(card.status()));
    grant.whole = grant.whole && card->memory == device->info.memory &&
                  (card->booked == Cus{} || card->booked == device->info.cus);
    grant.cards.push_back(*card);
  }
  return grant;
}

// The requests of claims that go to the same containers form one slice.
Status MergeInto(std::vector<ContainerGrant>& slices, ContainerGrant part) {
  ContainerGrant* const slice = FindBy(slices, &ContainerGrant::name, part.name);
  if (slice == nullptr) {
    slices.push_back(std::move(part));
    return OkStatus();
  }
  for (DeviceGrant& card : part.cards) {
    if (FindBy(slice->cards, &DeviceGrant::id, card.id) != nullptr)
      return WithReason(Invalid("container {}: {} is invalid: it books one card twice", part.name,
                                names::kAllocated),
                        reasons::kInvalidBooking);
    slice->cards.push_back(std::move(card));
  }
  slice->whole = slice->whole && part.whole;
  return OkStatus();
}

bool AllUsersPreloadHook(const Pod& pod, const ContainerGrant& slice) {
  return std::ranges::all_of(pod.containers, [&](const Container& it) {
    return it.preloads_hook || SliceNameOf(pod, it) != slice.name;
  });
}

// The pod's slices, with no CUs picked yet.
StatusOr<std::vector<ContainerGrant>> CheckBooking(const Pod& pod, const Allocations& allocations,
                                                   const Inventory& inventory) {
  std::vector<ContainerGrant> slices;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    if (allocations.at(i).shares.empty()) continue;
    ASSIGN_OR_RETURN(ContainerGrant part,
                     CheckContainer(pod.containers[i], allocations[i].shares, inventory,
                                    pod.annotations.contains(names::kBindTime)));
    RETURN_IF_ERROR(MergeInto(slices, std::move(part)));
  }
  for (const Container& container : pod.containers) {
    if (!container.privileged) continue;
    const ContainerGrant* const slice =
        FindBy(slices, &ContainerGrant::name, SliceNameOf(pod, container));
    if (slice != nullptr && !slice->whole) {
      return Invalid(
          "container {} is privileged, so it would see every GPU and no slice could hold it; "
          "remove securityContext.privileged",
          container.name);
    }
  }
  return slices;
}

// A pod that is only booked so far will be checked against this one when its own turn comes.
bool IsNeighbour(const Holder& holder, const Grant& grant) {
  return holder.admitted && holder.pod_uid != grant.pod_uid &&
         (grant.claim_id.empty() || holder.claim_id != grant.claim_id);
}

// Whether the pod's booked CUs fit beside those of the pods that stay.
bool BookedCusFit(const Grant& grant, const Holders& holders, const Inventory& inventory) {
  const UsageByDevice own = HolderOf(grant, nullptr, inventory).usage;
  UsageByDevice total = own;
  for (const Holder& holder : holders) {
    if (IsNeighbour(holder, grant) && !holder.leaving) total += holder.usage;
  }
  return std::ranges::all_of(own, [&](const auto& entry) {
    return ShortageOn(FindById(inventory, entry.first)->info, {.cus = total[entry.first].cus}) ==
           Shortage::kNone;
  });
}

Status CheckRoomOn(const OfferedDevice& offered, const Grant& grant, const Holder& own,
                   const Holders& holders) {
  const Device& device = offered.info;
  DeviceUsage others;
  Holders bursters;
  CuSet others_cus;
  std::vector<std::string> names;
  for (const Holder& holder : holders) {
    const DeviceUsage* const usage = Find(holder.usage, device.id);
    if (usage == nullptr || !IsNeighbour(holder, grant)) continue;
    const MiB burst = BurstOn(holder, device.id);
    if (burst > MiB{}) bursters.push_back(holder);
    if (!holder.started && holder.sequence > grant.sequence) continue;
    others += *usage;
    // Of two overlapping masks the later one waits, unless rounding made it share.
    const CuSet* const cus = Find(holder.cus, device.id);
    if (cus != nullptr && holder.sequence < grant.sequence && !grant.shares_cus) others_cus |= *cus;
    names.push_back(holder.pod.Text() + (holder.leaving  ? " (stopping)"
                                         : burst > MiB{} ? " (bursting)"
                                                         : ""));
  }
  others.memory += TakenByBursts(offered, bursters);
  const DeviceUsage& wanted = own.usage.at(device.id);
  DeviceUsage total = others + wanted;
  total.slots = 0;  // kubelet or the coordinator has counted those
  const DeviceUsage free = FreeOn(device, others);
  std::string lack;
  if (const Shortage shortage = ShortageOn(device, total); shortage == Shortage::kMemory) {
    lack =
        fmt::format("{} MiB are granted and {} are free", wanted.memory.count, free.memory.count);
  } else if (shortage == Shortage::kCus) {
    lack = fmt::format("{} CUs are granted and {} are free", wanted.cus.count, free.cus.count);
  } else if (const CuSet taken = others_cus & own.cus.at(device.id); taken.any()) {
    lack = fmt::format("CUs {} are still in use", FormatCuList(taken));
  } else {
    return OkStatus();
  }
  return WithReason(Error(StatusCode::kResourceExhausted, "no room on GPU {}: {}{}", device.address,
                          lack, names.empty() ? "" : "; it is held by " + Join(names, ", ")),
                    reasons::kNoRoomYet);
}

}  // namespace

CuOccupancy OccupancyOf(const std::string& id, const Grant& grant, const Holders& holders) {
  CuOccupancy occupancy;
  for (const Holder& holder : holders) {
    const CuSet* const cus = Find(holder.cus, id);
    if (cus == nullptr || !IsNeighbour(holder, grant)) continue;
    if (holder.leaving) {
      occupancy.leaving |= *cus;
    } else {
      occupancy.held.push_back(*cus);
    }
  }
  for (const ContainerGrant& earlier : grant.containers) {
    const DeviceGrant* const card = FindBy(earlier.cards, &DeviceGrant::id, id);
    if (card == nullptr) continue;
    if (earlier.role == Role::kInit) {
      occupancy.reusable |= card->cus;
    } else {
      occupancy.held.push_back(card->cus);
    }
  }
  return occupancy;
}

MiB CeilingOf(const Pod& pod, const Device& device) {
  const MiB most = ParseMaxMemory(ValueOf(pod.annotations, names::kMaxMemory)).value_or(MiB{});
  return HasOwnClaims(pod) || (most == MiB{} && !ReadBurstLimit(pod)) ? MiB{}
                                                                      : CeilingOn(device, most);
}

void AdoptResizeReport(const Pod& pod, Grant& grant) {
  const ResizeReport report = ReadResizeReport(pod);
  grant.resize_revision = report.revision;
  grant.resize_refusal = report.refusal;
  for (ContainerGrant& container : grant.containers) {
    const StringMap* const masks = Find(report.cus, container.name);
    if (masks == nullptr) continue;
    container.whole = false;  // it has the hook, even if it has grown to all of the card
    for (DeviceGrant& card : container.cards)
      card.cus = ParseCuList(ValueOf(*masks, card.id)).value_or(card.cus);
  }
}

bool WantsPreloadList(const Pod& pod) {
  return ValueOf(pod.annotations, names::kPreloadFile) != "false";
}

StatusOr<Grant> DecideGrant(const Pod& pod, const Allocations& allocations,
                            const Inventory& inventory, const Holders& holders) {
  Grant grant{.pod_uid = pod.uid, .pod = pod.name, .claim_id = ClaimIdOf(pod)};
  grant.skips_preload_list = IsByClaim(pod) && !WantsPreloadList(pod);
  grant.visible_devices_env = ReadVisibleDevicesEnv(pod).value_or(std::nullopt);
  ASSIGN_OR_RETURN(std::vector<ContainerGrant> slices, CheckBooking(pod, allocations, inventory));
  bool overlaps = false;
  for (ContainerGrant& container : slices) {
    container.preloads_hook = AllUsersPreloadHook(pod, container);
    for (DeviceGrant& card : container.cards) {
      if (container.is_elastic()) {
        card.ceiling = CeilingOf(pod, FindById(inventory, card.id)->info);
        card.may_burst = ReadBurstLimit(pod).has_value();
      }
      if (card.booked == Cus{}) continue;
      const CuOccupancy occupancy = OccupancyOf(card.id, grant, holders);
      card.cus = PickCus(FindById(inventory, card.id)->gpu, card.booked, occupancy);
      for (const CuSet& held : occupancy.held) overlaps = overlaps || (held & card.cus).any();
    }
    grant.containers.push_back(std::move(container));
  }
  grant.shares_cus = overlaps && BookedCusFit(grant, holders, inventory);
  AdoptResizeReport(pod, grant);
  return grant;
}

StatusOr<Allocations> PlaceHere(const Pod& pod, const Inventory& inventory,
                                const Holders& holders) {
  ASSIGN_OR_RETURN(const GpuRequests gpus, ReadGpuRequests(pod));
  const NodeDevices node{.devices = RegisteredDevices(inventory)};
  UsageByDevice usage;
  for (const Holder& holder : holders) usage += holder.usage;
  Placement placement = PlaceEvenIfFull(gpus, node, InDeviceOrder(node, usage));
  if (!placement.fits())
    return Invalid("the pod does not fit this node's GPUs even when they are idle: {}",
                   placement.fit_error->Text());
  return std::move(placement.allocations);
}

Status CheckRoom(const Grant& grant, const Holders& holders, const Inventory& inventory) {
  const Holder own = HolderOf(grant, nullptr, inventory);
  for (const OfferedDevice& device : inventory) {
    if (own.usage.contains(device.info.id))
      RETURN_IF_ERROR(CheckRoomOn(device, grant, own, holders));
  }
  return OkStatus();
}

}  // namespace amvgpu
