#include "daemon/resizing/burst_step.h"

#include <algorithm>

#include "base/collections.h"
#include "daemon/allocation/decide.h"
#include "daemon/resizing/resize_step.h"
#include "model/burst.h"

namespace amvgpu {
namespace {

// One slice on one device that may burst, or has.
struct BurstingSlice {
  const Grant* grant;
  const ContainerGrant* container;
  DeviceGrant* card;
  const PodReading* reading;
  MiB most;
  MiB growth;  // that a resize has booked, and has yet to give it

  MiB held() const { return std::max(reading->UsedBy(*container, *card) - card->memory, MiB{}); }
  // What it has beyond the booking that it is about to have.
  MiB BeyondGrowth(MiB amount) const { return std::max(amount - growth, MiB{}); }
};

struct DeviceBursts {
  std::vector<BurstingSlice> slices;
  MiB growth;  // of all slices, also of those that do not burst
};

TargetShares TargetsUnderWay(const Grant& grant, const Pod& pod) {
  const std::optional<ResizeStatus> order = OpenResizeOf(pod);
  if (!order || order->revision == grant.resize_revision) return {};
  return TargetSharesOf(pod, *order).value_or(TargetShares());
}

// `pod` is null if it has been deleted.
void AddSlices(Grant& grant, const Pod* pod, const PodReading& reading, const BurstFacts& facts,
               std::map<std::string, DeviceBursts>& devices) {
  const TargetShares targets = pod == nullptr ? TargetShares() : TargetsUnderWay(grant, *pod);
  const std::optional<MiB> limit = pod == nullptr ? std::nullopt : ReadBurstLimit(*pod);
  std::vector<BurstingSlice> slices;
  std::vector<MiB> room;
  for (ContainerGrant& container : grant.containers) {
    for (DeviceGrant& card : container.cards) {
      const OfferedDevice* const device = FindById(facts.inventory, card.id);
      if (device == nullptr || !container.is_elastic()) continue;
      if (pod != nullptr) {
        card.ceiling = CeilingOf(*pod, device->info);
        card.may_burst = limit.has_value();
      }
      BurstingSlice slice{&grant, &container, &card, &reading};
      if (const std::vector<DeviceShare>* const shares = Find(targets, container.name)) {
        if (const DeviceShare* const share = FindBy(*shares, &DeviceShare::id, card.id))
          slice.growth = std::max(MemoryOf(*share, &device->info) - card.memory, MiB{});
      }
      devices[card.id].growth += slice.growth;
      if (!limit && card.burst == MiB{}) continue;
      slices.push_back(slice);
      room.push_back(slice.BeyondGrowth(card.ceiling - card.memory));
    }
  }
  const bool may_burst = reading.obstacle.empty() && facts.reading.is_measured;
  const std::vector<MiB> parts = DivideEqually(may_burst ? limit.value_or(MiB{}) : MiB{}, room);
  for (size_t i = 0; i < slices.size(); ++i) {
    BurstingSlice& slice = slices[i];
    slice.most = parts[i];
    // One that is stopping gets no more.
    if (pod == nullptr || pod->deleting)
      slice.most = std::min(slice.most, slice.BeyondGrowth(slice.held()));
    devices[slice.card->id].slices.push_back(slice);
  }
}

MiB KeptFromBursts(const std::string& id, const DeviceBursts& bursts, const BurstFacts& facts) {
  const MiB* const outside = Find(facts.reading.outside_pods, id);
  return MiB{facts.headroom.count * std::ssize(bursts.slices)} +
         (outside == nullptr ? MiB{} : *outside);
}

MiB UnbookedOn(const OfferedDevice& device, const DeviceBursts& bursts, const BurstFacts& facts) {
  const std::string& id = device.info.id;
  MiB taken = bursts.growth + device.unreliable_memory + KeptFromBursts(id, bursts, facts);
  for (const Holder& holder : facts.holders) {
    if (const DeviceUsage* const usage = Find(holder.usage, id)) taken += usage->memory;
  }
  return std::max(device.info.memory - taken, MiB{});
}

void StepDevice(const OfferedDevice& device, const DeviceBursts& bursts, const BurstFacts& facts,
                StringMap& in_the_way) {
  const MiB unbooked = UnbookedOn(device, bursts, facts);
  MiB free = unbooked;
  std::vector<Burster> bursters;
  for (const BurstingSlice& slice : bursts.slices) {
    DeviceGrant& card = *slice.card;
    // Where the limits file is out of reach, the dmem cap and the watch have to do.
    if (slice.reading->is_acknowledged || !slice.reading->obstacle.empty())
      card.burst = std::clamp(slice.held(), card.burst_allowed, card.burst);
    free = free - slice.BeyondGrowth(card.burst);
    bursters.push_back(
        {slice.BeyondGrowth(slice.held()), slice.most, slice.BeyondGrowth(card.burst_allowed)});
  }
  const bool is_overdrawn = free < MiB{};
  const std::vector<MiB> parts = DivideUnbooked(unbooked, bursters);
  for (size_t i = 0; i < parts.size(); ++i) {
    const BurstingSlice& slice = bursts.slices[i];
    DeviceGrant& card = *slice.card;
    const MiB had = slice.BeyondGrowth(card.burst);
    const MiB part = std::min(parts[i], had + std::max(free, MiB{}));
    free = free - std::max(part - had, MiB{});
    card.burst_allowed = part + std::min(slice.growth, card.burst_allowed);
    card.burst = std::max(card.burst, card.burst_allowed);
    card.kept_from_bursts =
        card.burst == MiB{} ? MiB{} : KeptFromBursts(device.info.id, bursts, facts);
    const bool holds_too_much =
        bursters[i].held > parts[i] && (is_overdrawn || bursters[i].held > slice.most);
    const bool is_silent = is_overdrawn && had > part && !slice.reading->is_acknowledged;
    // A slice that never burst may be a little over its limit, which is for the watch to judge.
    if ((holds_too_much && (had > MiB{} || bursters[i].held > facts.headroom)) || is_silent)
      in_the_way[slice.grant->pod_uid] =
          fmt::format("container {} must hold at most {} MiB of GPU {}", slice.container->name,
                      card.limit().count, card.id);
  }
}

}  // namespace

bool IsBursting(const Grant& grant) {
  return std::ranges::any_of(grant.containers, [](const ContainerGrant& container) {
    return std::ranges::any_of(container.cards,
                               [](const DeviceGrant& card) { return card.burst > MiB{}; });
  });
}

StringMap StepBursts(Grants& grants, const BurstFacts& facts) {
  std::map<std::string, DeviceBursts> devices;
  for (auto& [uid, grant] : grants) {
    const PodReading* const reading = Find(facts.reading.pods, uid);
    const Pod* const pod = FindBy(facts.pods, &Pod::uid, uid);
    if (reading != nullptr && (pod == nullptr || !pod->finished()))
      AddSlices(grant, pod, *reading, facts, devices);
  }
  StringMap in_the_way;
  for (const auto& [id, bursts] : devices)
    StepDevice(*FindById(facts.inventory, id), bursts, facts, in_the_way);
  return in_the_way;
}

}  // namespace amvgpu
