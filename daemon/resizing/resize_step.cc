#include "daemon/resizing/resize_step.h"

#include <algorithm>

#include "api/booking.h"
#include "base/collections.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/decide.h"

namespace amvgpu {
namespace {

// Long enough for a stopping pod's usual grace period, and for a burster's eviction.
constexpr std::chrono::seconds kRoomComesWithin{90};
constexpr std::chrono::seconds kAcknowledgedWithin{15};

bool IsWaiting(const Status& status) { return status.code() == StatusCode::kResourceExhausted; }

// `grant` has the slice still at its old size. kResourceExhausted means that the CUs may come free.
StatusOr<CuSet> PickNewCus(const Grant& grant, const std::string& container,
                           const DeviceGrant& card, Cus booked, const ResizeFacts& facts) {
  if (booked == card.booked) return card.cus;
  Grant others = grant;
  std::erase_if(others.containers, [&](const ContainerGrant& it) {
    return it.name == container || it.role == Role::kInit;
  });
  CuOccupancy occupancy = OccupancyOf(card.id, others, facts.holders);
  occupancy.held.push_back(std::exchange(occupancy.leaving, {}));
  // It keeps its own, also those that it shares, so that it is never left with none on the way.
  for (CuSet& held : occupancy.held) held &= ~card.cus;
  occupancy.reusable = card.cus;
  // To shrink, it picks among its own, even if it has had to share some.
  if (booked < card.booked && card.cus.any()) occupancy.held = {~card.cus};
  const CuSet cus = PickCus(FindById(facts.inventory, card.id)->gpu, booked, occupancy);
  const auto overlaps = [&](const CuSet& held) { return (held & cus & ~card.cus).any(); };
  if (std::ranges::none_of(occupancy.held, overlaps)) return cus;
  return Error(StatusCode::kResourceExhausted, "other pods still run on the CUs of GPU {}",
               card.id);
}

Status CheckMemoryForGrowth(const Grant& before, const Grant& after, const Pod& pod,
                            const ResizeFacts& facts) {
  const Holder old = HolderOf(before, &pod, facts.inventory);
  const Holder own = HolderOf(after, &pod, facts.inventory);
  Holders others = facts.holders;
  std::erase_if(others, [&](const Holder& it) { return !it.admitted || it.pod_uid == pod.uid; });
  for (const auto& [id, usage] : own.usage) {
    if (usage.memory <= old.usage.at(id).memory) continue;
    const OfferedDevice& device = *FindById(facts.inventory, id);
    MiB taken = usage.memory + TakenByBursts(device, others);
    for (const Holder& holder : others) {
      if (const DeviceUsage* const theirs = Find(holder.usage, id)) taken += theirs->memory;
    }
    if (taken > device.info.memory)
      return Error(StatusCode::kResourceExhausted, "other pods still hold the memory of GPU {}",
                   id);
  }
  return OkStatus();
}

Status ResizeCard(const Grant& grant, const ContainerGrant& container, const DeviceShare& share,
                  const ResizeFacts& facts, DeviceGrant& card) {
  const OfferedDevice* const device = FindById(facts.inventory, card.id);
  if (device == nullptr) return Invalid("this node no longer offers GPU {}", card.id);
  const MiB memory = MemoryOf(share, &device->info);
  if (memory == card.memory && share.cus == card.booked) return OkStatus();
  if (container.whole)
    return Invalid("it has all of its GPU, so it runs without the hook and cannot be resized");
  if (memory < card.memory && !facts.is_measured)
    return Invalid("the node's driver does not say how much memory it uses, so it cannot shrink");
  if (const MiB used = facts.reading.UsedBy(container, card); memory < card.memory && used > memory)
    return Invalid("it uses {} MiB now, so it cannot shrink to {}; free some memory first",
                   used.count, memory.count);
  ASSIGN_OR_RETURN(card.cus, PickNewCus(grant, container.name, card, share.cus, facts));
  // Memory that it has burst into becomes booked.
  const MiB growth = std::max(memory - card.memory, MiB{});
  card.burst = std::max(card.burst - growth, MiB{});
  card.burst_allowed = std::max(card.burst_allowed - growth, MiB{});
  card.memory = memory;
  card.booked = share.cus;
  return OkStatus();
}

// The grant at its new size, if that can be had now.
StatusOr<Grant> Resized(const Grant& before, const Pod& pod, const ResizeStatus& order,
                        const ResizeFacts& facts) {
  if (!facts.reading.obstacle.empty()) return Invalid("{}", facts.reading.obstacle);
  ASSIGN_OR_RETURN(const TargetShares targets, TargetSharesOf(pod, order));
  Grant after = WithoutTrial(before);
  for (ContainerGrant& container : after.containers) {
    const std::vector<DeviceShare>* const shares = Find(targets, container.name);
    for (DeviceGrant& card : container.cards) {
      const DeviceShare* const share =
          shares == nullptr ? nullptr : FindBy(*shares, &DeviceShare::id, card.id);
      if (share == nullptr) return Invalid("the new booking lacks GPU {}", card.id);
      // The CUs that another container of the pod gives up are not free before the end.
      Grant holding_both = after;
      holding_both.containers.insert(holding_both.containers.end(), before.containers.begin(),
                                     before.containers.end());
      RETURN_IF_ERROR(WithContext(ResizeCard(holding_both, container, *share, facts, card),
                                  "container " + container.name));
    }
  }
  RETURN_IF_ERROR(CheckMemoryForGrowth(before, after, pod, facts));
  return after;
}

Grant OnTrial(const Grant& before, const Grant& after) {
  Grant trial = WithoutTrial(before);
  for (size_t i = 0; i < trial.containers.size(); ++i) {
    for (size_t j = 0; j < trial.containers[i].cards.size(); ++j) {
      DeviceGrant& card = trial.containers[i].cards[j];
      const DeviceGrant& wanted = after.containers[i].cards[j];
      if (wanted.memory < card.memory) card.trial_memory = wanted.memory;
      if ((card.cus & ~wanted.cus).any()) card.trial_cus = card.cus & wanted.cus;
    }
  }
  return trial;
}

}  // namespace

std::optional<ResizeStatus> OpenResizeOf(const Pod& pod) {
  std::optional<ResizeStatus> status = ReadResizeStatus(pod);
  if (!status || !status->is_resizing() || pod.finished() ||
      ReadResizeReport(pod).revision == status->revision)
    return std::nullopt;
  return status;
}

StatusOr<TargetShares> TargetSharesOf(const Pod& pod, const ResizeStatus& status) {
  ASSIGN_OR_RETURN(Allocations allocations, DecodeAllocations(status.to.booking, pod));
  TargetShares targets;
  for (size_t i = 0; i < allocations.size(); ++i)
    targets[pod.containers[i].name] = std::move(allocations[i].shares);
  return targets;
}

bool IsOnTrial(const Grant& grant) { return WithoutTrial(grant) != grant; }

Grant WithoutTrial(Grant grant) {
  for (ContainerGrant& container : grant.containers) {
    for (DeviceGrant& card : container.cards) {
      card.trial_memory.reset();
      card.trial_cus.reset();
    }
  }
  return grant;
}

Grant StepResize(Grant grant, const Pod& pod, const ResizeStatus& order, const ResizeFacts& facts) {
  const auto end = [&](Grant ended, std::string refusal) {
    ended.resize_revision = order.revision;
    ended.resize_refusal = std::move(refusal);
    return WithoutTrial(std::move(ended));
  };
  StatusOr<Grant> after = Resized(grant, pod, order, facts);
  if (IsWaiting(after.status()) && facts.waited < kRoomComesWithin)
    return WithoutTrial(std::move(grant));
  if (!after.ok()) return end(std::move(grant), Message(after.status()));
  Grant trial = OnTrial(grant, *after);
  if (trial != grant) return trial;
  if (!IsOnTrial(trial) || facts.reading.is_acknowledged) return end(*std::move(after), "");
  if (facts.waited < kAcknowledgedWithin) return grant;
  return end(std::move(grant),
             facts.reading.files_are_current
                 ? "one of its processes has not taken up the smaller size; it may be stopped"
                 : "the node cannot write its limits file; check the node's disk");
}

std::optional<ResizeReport> RefuseResizeWithoutGrant(const Pod& pod) {
  const std::optional<ResizeStatus> order = OpenResizeOf(pod);
  if (!order || !HasRun(pod)) return std::nullopt;
  return ResizeReport{order->revision,
                      "amvgpu's plugin did not start it, and has no record of it; create it again",
                      ReadResizeReport(pod).cus};
}

ResizeReport ReportOfResize(const Grant& grant) {
  ResizeReport report{grant.resize_revision, grant.resize_refusal};
  for (const ContainerGrant& container : grant.containers) {
    for (const DeviceGrant& card : container.cards) {
      if (!container.whole) report.cus[container.name][card.id] = FormatCuList(card.cus);
    }
  }
  return report;
}

}  // namespace amvgpu
