#include "daemon/allocation/decide.h"

#include <algorithm>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/cu_mask.h"

namespace amvgpu {
namespace {

// In a booking, 0 MiB is all of the card, and 0 CUs is none of its own.
StatusOr<DeviceGrant> CheckShare(const DeviceShare& share, const Request& request,
                                 const Device& card) {
  const MiB memory = share.memory == MiB{} ? card.memory : share.memory;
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
    return Invalid("container {}: {} is invalid: {}", container.name, names::kAllocated, why);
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
  if (container.privileged && !grant.whole) {
    return Invalid(
        "container {} is privileged, so it would see every GPU and no slice could hold it; remove "
        "securityContext.privileged",
        container.name);
  }
  return grant;
}

// `grant` holds the pod's earlier containers.
CuOccupancy OccupancyOf(const std::string& id, const Grant& grant, const Holdings& holdings) {
  CuOccupancy occupancy;
  for (const Holding& holding : holdings) {
    const CuSet* const cus = Find(holding.cus, id);
    if (cus == nullptr || holding.pod_uid == grant.pod_uid) continue;
    if (holding.leaving) {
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

// Whether the pod's booking fits beside those that stay.
bool BookingsFit(const Grant& grant, const Holdings& holdings, const Inventory& inventory) {
  const UsageByDevice own = HoldingOf(grant, /*init_done=*/false).loads;
  UsageByDevice total = own;
  for (const Holding& holding : holdings) {
    if (!holding.leaving && holding.pod_uid != grant.pod_uid) AddUsage(total, holding.loads);
  }
  return std::all_of(own.begin(), own.end(), [&](const auto& entry) {
    return total[entry.first].cus <= FindById(inventory, entry.first)->info.cus;
  });
}

}  // namespace

StatusOr<Grant> DecideGrant(const Pod& pod, const Booking& booking, const Inventory& inventory,
                            const Holdings& holdings) {
  Grant grant{.pod_uid = pod.uid, .pod = pod.name};
  bool overlaps = false;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    if (booking.at(i).empty()) continue;
    ASSIGN_OR_RETURN(ContainerGrant container,
                     CheckContainer(pod.containers[i], booking[i], inventory,
                                    pod.annotations.contains(names::kBindTime)));
    for (DeviceGrant& card : container.cards) {
      if (card.booked == Cus{}) continue;
      const CuOccupancy occupancy = OccupancyOf(card.id, grant, holdings);
      card.cus = PickCus(FindById(inventory, card.id)->gpu, card.booked, occupancy);
      for (const CuSet& held : occupancy.held) overlaps = overlaps || (held & card.cus).any();
    }
    grant.containers.push_back(std::move(container));
  }
  grant.shares_cus = overlaps && BookingsFit(grant, holdings, inventory);
  return grant;
}

StatusOr<Booking> ReadBooking(const Pod& pod) {
  StatusOr<Booking> booking = DecodeBooking(ValueOf(pod.annotations, names::kAllocated));
  if (booking.ok()) booking = AlignBooking(*booking, pod);
  if (!booking.ok())
    return Invalid("{} is invalid: {}", names::kAllocated, Message(booking.status()));
  return booking;
}

StatusOr<Booking> PlaceHere(const Pod& pod, const Inventory& inventory, const Holdings& holdings,
                            const std::vector<Pod>& pods) {
  ASSIGN_OR_RETURN(const GpuRequests gpus, ReadGpuRequests(pod));
  const NodeDevices node{.devices = RegisteredDevices(inventory)};
  UsageByDevice loads;
  for (const Holding& holding : holdings) AddUsage(loads, holding.loads);
  for (const Pod& other : pods) {
    if (!other.finished() && FindBy(holdings, &Holding::pod_uid, other.uid) == nullptr)
      AddUsage(loads, BookedUsage(other));
  }
  Placement placement = Place(gpus, node, InDeviceOrder(node, loads));
  if (!placement.booking) placement = Place(gpus, node, InDeviceOrder(node, {}));
  if (!placement.booking)
    return Invalid("the pod does not fit this node's GPUs even when they are idle: {}",
                   placement.fit_error.Text());
  return *std::move(placement.booking);
}

}  // namespace amvgpu
