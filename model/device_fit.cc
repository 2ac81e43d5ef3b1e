#include "model/device_fit.h"

#include <algorithm>

#include "base/collections.h"
#include "model/closeness.h"

namespace amvgpu {
namespace {

bool TriedBefore(const DeviceCandidate& a, const DeviceCandidate& b, const DeviceQuery& query,
                 bool packs) {
  const Preferences& preferences = query.preferences;
  using Order = Preferences::Order;
  const bool numa_differs = a.device->numa_node != b.device->numa_node;
  const bool higher_numa = a.device->numa_node > b.device->numa_node;
  if (preferences.numa_bind && numa_differs) return higher_numa;
  if (!query.request.has_size() && SizeRankOf(*a.device) != SizeRankOf(*b.device))
    return SizeRankOf(*a.device) < SizeRankOf(*b.device);
  if (packs && a.score != b.score) return a.score > b.score;
  for (const Order key : preferences.card_order) {
    if (key == Order::kNuma && numa_differs) return higher_numa;
    if (key != Order::kNuma && a.score != b.score)
      return (a.score < b.score) == (key == Order::kSpread);
  }
  return preferences.ties_by_index ? a.device->index > b.device->index : higher_numa;
}

bool ExceedsQuota(const Device& device, MiB memory, const DeviceQuery& query) {
  const Request& request = query.request;
  const ResourceQuotaLimit& left = query.quota_left;
  return (left.memory && memory.count * request.devices > left.memory->count) ||
         (left.cores && request.CoreShareOn(device).count * request.devices > left.cores->count) ||
         (left.devices && !request.of_claim && request.devices > *left.devices);
}

}  // namespace

float LoadScore(const DeviceUsage& usage, const DeviceUsage& capacity,
                const Preferences::Weights& weights) {
  const auto part = [](std::int64_t used, std::int64_t total) {
    return total > 0 ? static_cast<float>(used) / static_cast<float>(total) : 0;
  };
  return 10 * (weights.slots * part(usage.slots, capacity.slots) +
               weights.cores * part(usage.cus.count, capacity.cus.count) +
               weights.memory * part(usage.memory.count, capacity.memory.count));
}

void SortByCardPolicy(DeviceCandidates& order, const DeviceQuery& query, bool packs) {
  for (DeviceCandidate* const candidate : order) {
    candidate->score =
        LoadScore(candidate->usage, FullUsageOf(*candidate->device), query.preferences.weights);
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](const DeviceCandidate* a, const DeviceCandidate* b) {
                     return TriedBefore(*a, *b, query, packs);
                   });
}

DeviceCandidates ClosestCandidates(DeviceCandidates fitting, const Request& request) {
  // The partitions of one card are the closest of all, but must not displace whole cards.
  const auto smallest = SizeRankOf(*fitting[request.devices - 1]->device);
  while (!request.has_size() && SizeRankOf(*fitting.back()->device) > smallest) fitting.pop_back();
  std::vector<const Device*> devices;
  devices.reserve(fitting.size());
  for (const DeviceCandidate* candidate : fitting) devices.push_back(candidate->device);
  DeviceCandidates closest;
  for (const size_t position : ChooseByCloseness(devices, request.devices))
    closest.push_back(fitting[position]);
  return closest;
}

bool IdIsWanted(const Device& device, const Preferences& preferences) {
  return (preferences.use_ids.empty() || IsListed(device, preferences.use_ids)) &&
         !IsListed(device, preferences.avoid_ids);
}

Refusal WhyUnusable(const Device& device, const NodeDevices& node, const Preferences& preferences) {
  if (!device.healthy) return device.draining ? Refusal::kCordoned : Refusal::kUnhealthy;
  if (Contains(node.cordoned, device.id)) return Refusal::kCordoned;
  return TypeIsWanted(device, preferences) ? Refusal::kNone : Refusal::kType;
}

Refusal WhyRequestDoesNotFit(const Device& device, const DeviceUsage& usage,
                             const DeviceQuery& query) {
  const auto& [request, preferences, node, quota_left] = query;
  if (!IdIsWanted(device, preferences)) return Refusal::kId;
  if (!request.selectors.empty() && !request.Selects(device)) return Refusal::kSelector;
  const MiB memory = request.MemoryOn(device);
  // Working out the CUs costs more than all the rest, and a full cluster seldom needs them.
  Shortage shortage = ShortageOn(device, usage + DeviceUsage{1, memory, Cus{}});
  if (shortage == Shortage::kNone)
    shortage = ShortageOn(device, usage + DeviceUsage{1, memory, request.CusOn(device)});
  if (shortage == Shortage::kSlots) return Refusal::kSlots;
  if (preferences.idle_cards_only && usage.slots > 0) return Refusal::kInUse;
  // A slice with no mask would run on the CUs that its neighbours were promised.
  if (preferences.compute_sharing &&
      (request.shares_compute ? usage.cus > Cus{} : usage.unmasked > 0))
    return Refusal::kInUse;
  if (ExceedsQuota(device, memory, query)) return Refusal::kQuota;
  if (shortage == Shortage::kMemory) return Refusal::kMemory;
  return shortage == Shortage::kCus ? Refusal::kCores : Refusal::kNone;
}

std::optional<FitError> CheckCardCount(const Request& request, const NodeDevices& node) {
  if (node.devices.empty() && !node.has_foreign_devices)
    return FitError{.of_node = "node unregistered"};
  if (std::ssize(node.devices) >= request.devices) return std::nullopt;
  return FitError{.devices = static_cast<std::uint16_t>(node.devices.size()),
                  .wanted = static_cast<std::uint16_t>(request.devices)};
}

DeviceShare TakeShare(const GpuRequests::Part& part, DeviceCandidate& candidate,
                      ResourceQuotaLimit& quota_left) {
  const Device& device = *candidate.device;
  DeviceShare share = ShareOn(device, part.request);
  if (part.role == Role::kInit) return share;
  candidate.usage += UsageOf(share, &device);
  quota_left = quota_left.Less(
      {share.memory, part.request.CoreShareOn(device), part.request.of_claim ? 0 : 1});
  return share;
}

}  // namespace amvgpu
