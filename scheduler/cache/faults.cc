#include "scheduler/cache/faults.h"

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

// The driver drops a card for a moment while it changes its mode.
bool IsSwitching(const CardStatus& card) {
  return card.progress.phase == Progress::Phase::kSwitching;
}

// Whether the container gets the devices of that entry of Pod::containers.
bool UsesEntry(const Container& container, const Container& entry) {
  if (!entry.request) return &container == &entry;
  return !container.request && UsesRequest(container, entry);
}

// kubelet reports an error of PreStartContainer under this reason.
bool HasVoidGrant(const Container& container) {
  return container.waiting_reason == "CreateContainerConfigError" &&
         (HasReason(container.waiting_message, reasons::kRenumbered) ||
          HasReason(container.waiting_message, reasons::kGrantLost));
}

// A booking that came with the pod's manifest would come with its replacement too.
bool BringsItsBooking(const Pod& pod) {
  return pod.annotations.contains(names::kAllocated) &&
         !pod.annotations.contains(names::kAssignedNode) && !IsByClaim(pod);
}

std::optional<Fault> FaultOfDevice(const std::string& id, const NodeFaults& faults) {
  if (const Fault* const fault = Find(faults.by_device, id)) return *fault;
  if (faults.listed.empty() || Contains(faults.listed, id)) return std::nullopt;
  return Fault{fmt::format("its node no longer has card {}", id), false, faults.listed_since};
}

}  // namespace

NodeFaults ReadNodeFaults(const std::string& node, const NodeStatus* status,
                          const NodeDevices& offer, const NodeFaults& before, Time now) {
  NodeFaults faults;
  if (status == nullptr) return faults;
  const bool lists_all = status->problem.reason == NodeProblem::Reason::kNone &&
                         std::ranges::none_of(status->cards, IsSwitching);
  for (const Device& device : offer.devices) {
    if (lists_all) faults.listed.push_back(device.id);
    const CardStatus* const card = status->FindCard(device.address);
    if (card == nullptr || card->health.fault.empty()) continue;
    if (IsSwitching(*card) && !card->health.lasting) continue;
    const Fault* const known = Find(before.by_device, device.id);
    faults.by_device[device.id] = {fmt::format("card {} of node {} is unhealthy: {}",
                                               device.address, node, card->health.fault),
                                   card->health.lasting, known == nullptr ? now : known->since,
                                   card->health.fault};
  }
  faults.listed_since = faults.listed == before.listed ? before.listed_since : now;
  return faults;
}

WaitingContainers WaitingContainersOf(const Pod& pod) {
  WaitingContainers waiting;
  if (BringsItsBooking(pod)) return waiting;
  for (const Container& container : pod.containers) {
    if (container.waiting_reason.empty()) continue;
    for (size_t i = 0; i < pod.containers.size(); ++i) {
      if (!UsesEntry(container, pod.containers[i]) || !WantsDevices(pod.containers[i])) continue;
      if (!Contains(waiting.positions, i)) waiting.positions.push_back(i);
      waiting.grant_is_void |= HasVoidGrant(container);
    }
  }
  return waiting;
}

std::optional<Fault> WhyStuck(const WaitingContainers& waiting, const Allocations& allocations,
                              const NodeFaults& faults) {
  if (waiting.grant_is_void)
    return Fault{"its node can no longer give it the card that it was granted", true};
  const auto urgency = [](const Fault& it) { return std::pair(!it.lasting, it.since); };
  std::optional<Fault> worst;
  for (const size_t position : waiting.positions) {
    if (position >= allocations.size()) continue;  // its booking is malformed
    for (const DeviceShare& share : allocations[position].shares) {
      std::optional<Fault> fault = FaultOfDevice(share.id, faults);
      if (fault && (!worst || urgency(*fault) < urgency(*worst))) worst = std::move(fault);
    }
  }
  return worst;
}

}  // namespace amvgpu
