#include "model/placement.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "model/closeness.h"

namespace amvgpu {
namespace {

// In the order of Refusal.
constexpr std::array kRefusalNames = {"",
                                      "CardNotHealth",
                                      "CardCordoned",
                                      "CardTypeMismatch",
                                      "NumaNotFit",
                                      "CardUuidMismatch",
                                      "CardTimeSlicingExhausted",
                                      "ExclusiveDeviceAllocateConflict",
                                      "ResourceQuotaNotFit",
                                      "CardInsufficientMemory",
                                      "CardInsufficientCore",
                                      "GPULinkNotFit",
                                      "AllocatedCardsInsufficientRequest"};
static_assert(kRefusalNames.size() == FitError().counts.size());

struct Candidate {
  const Device* device;
  DeviceUsage usage;
  float score = 0;
};

using Candidates = std::vector<Candidate*>;

// One container's question to one node.
struct DeviceQuery {
  const Request& request;
  const Preferences& preferences;
  const NodeDevices& node;
  const ResourceQuotaLimit& quota_left;
};

struct Choice {
  Candidates taken;
  FitError fit_error;
};

// In float, as HAMi's, so that the same cards tie.
float Score(const DeviceUsage& usage, const DeviceUsage& capacity,
            const Preferences::Weights& weights) {
  const auto part = [](std::int64_t used, std::int64_t total) {
    return total > 0 ? static_cast<float>(used) / static_cast<float>(total) : 0;
  };
  return 10 * (weights.slots * part(usage.slots, capacity.slots) +
               weights.cores * part(usage.cus.count, capacity.cus.count) +
               weights.memory * part(usage.memory.count, capacity.memory.count));
}

DeviceUsage CapacityOf(const Device& device) { return {device.slots, device.memory, device.cus}; }

bool TriedBefore(const Candidate& a, const Candidate& b, const DeviceQuery& query, bool packs) {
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

bool IdIsWanted(const Device& device, const Preferences& preferences) {
  return (preferences.use_ids.empty() || Contains(preferences.use_ids, device.id)) &&
         !Contains(preferences.avoid_ids, device.id);
}

Refusal WhyUnusable(const Device& device, const NodeDevices& node, const Preferences& preferences) {
  if (!device.healthy) return device.draining ? Refusal::kCordoned : Refusal::kUnhealthy;
  if (Contains(node.cordoned, device.id)) return Refusal::kCordoned;
  return TypeIsWanted(device, preferences) ? Refusal::kNone : Refusal::kType;
}

Refusal WhyNoFit(const Device& device, const DeviceUsage& usage, const DeviceQuery& query) {
  const auto& [request, preferences, node, quota_left] = query;
  if (!IdIsWanted(device, preferences)) return Refusal::kId;
  const MiB memory = request.MemoryOn(device);
  const Shortage shortage =
      ShortageOn(device, usage + DeviceUsage{1, memory, request.CusOn(device)});
  if (shortage == Shortage::kSlots) return Refusal::kSlots;
  if (preferences.idle_cards_only && usage.slots > 0) return Refusal::kInUse;
  // A slice with no mask would run on the CUs that its neighbours were promised.
  if (preferences.compute_sharing &&
      (request.shares_compute ? usage.cus > Cus{} : usage.unmasked > 0))
    return Refusal::kInUse;
  if ((quota_left.memory && memory.count * request.devices > quota_left.memory->count) ||
      (quota_left.cores && request.CoreShare().count * request.devices > quota_left.cores->count)) {
    return Refusal::kQuota;
  }
  if (shortage == Shortage::kMemory) return Refusal::kMemory;
  return shortage == Shortage::kCus ? Refusal::kCores : Refusal::kNone;
}

// Takes the first `enough` cards that pass.
Choice Walk(const Candidates& order, const DeviceQuery& query, size_t enough) {
  const Preferences& preferences = query.preferences;
  Choice choice;
  for (Candidate* const candidate : order) {
    const Device& device = *candidate->device;
    Refusal refusal = WhyUnusable(device, query.node, preferences);
    if (refusal == Refusal::kNone && preferences.numa_bind && !choice.taken.empty() &&
        choice.taken.back()->device->numa_node != device.numa_node) {
      if (std::ssize(choice.taken) >= query.request.devices) break;
      choice.fit_error[Refusal::kNuma] +=
          static_cast<std::uint16_t>(std::exchange(choice.taken, {}).size());
    }
    if (refusal == Refusal::kNone) refusal = WhyNoFit(device, candidate->usage, query);
    const auto is_linked = [&](const Candidate* taken) {
      return AreLinked(*taken->device, device);
    };
    if (refusal == Refusal::kNone && preferences.link_bind &&
        !std::all_of(choice.taken.begin(), choice.taken.end(), is_linked)) {
      refusal = Refusal::kLink;
    }
    if (refusal != Refusal::kNone) {
      ++choice.fit_error[refusal];
      continue;
    }
    choice.taken.push_back(candidate);
    if (choice.taken.size() == enough) break;
  }
  choice.fit_error.devices = static_cast<std::uint16_t>(order.size());
  choice.fit_error[Refusal::kTooFew] = static_cast<std::uint16_t>(choice.taken.size());
  return choice;
}

Candidates Closest(const Candidates& candidates, size_t count) {
  std::vector<const Device*> devices;
  devices.reserve(candidates.size());
  for (const Candidate* candidate : candidates) devices.push_back(candidate->device);
  Candidates closest;
  for (const size_t position : ChooseByCloseness(devices, count))
    closest.push_back(candidates[position]);
  return closest;
}

Choice Choose(Candidates order, const DeviceQuery& query) {
  const size_t wanted = query.request.devices;
  const size_t enough = query.preferences.topology_aware ? order.size() : wanted;
  Choice choice = Walk(order, query, enough);
  // The first card decides which others are linked, so each gets its turn.
  for (size_t turn = 1;
       query.preferences.link_bind && choice.taken.size() < wanted && turn < order.size(); ++turn) {
    std::rotate(order.begin(), order.end() - 1, order.end());
    if (Choice other = Walk(order, query, enough); other.taken.size() >= wanted)
      choice = std::move(other);
  }
  if (choice.taken.size() <= wanted) return choice;
  // The partitions of one card are the closest of all, but must not displace whole cards.
  const auto smallest = SizeRankOf(*choice.taken[wanted - 1]->device);
  while (!query.request.has_size() && SizeRankOf(*choice.taken.back()->device) > smallest)
    choice.taken.pop_back();
  choice.taken = Closest(choice.taken, wanted);
  return choice;
}

std::optional<FitError> CheckCardCount(const Request& request, const NodeDevices& node) {
  if (node.devices.empty() && !node.has_foreign_devices)
    return FitError{.of_node = "node unregistered"};
  if (std::ssize(node.devices) >= request.devices) return std::nullopt;
  return FitError{.devices = static_cast<std::uint16_t>(node.devices.size()),
                  .wanted = static_cast<std::uint16_t>(request.devices)};
}

// An undivided card does not state its memory mode.
bool HasProfile(const Device& device, const Profile& profile) {
  return (profile.compute.empty() ||
          profile.compute == (device.mode.empty() ? "spx" : device.mode)) &&
         (device.partition_profile.empty() ? profile.compute == "spx" || profile.memory.empty()
                                           : device.partition_profile.ends_with(profile.memory));
}

// The pod's one request, if the order of the cards cannot change whether it fits.
const Request* SimpleRequest(const GpuRequests& gpus) {
  if (gpus.preferences.numa_bind || gpus.preferences.link_bind) return nullptr;
  const Request* only = nullptr;
  for (const GpuRequests::Part& part : gpus.containers) {
    if (part.request.devices > 0 && std::exchange(only, &part.request) != nullptr) return nullptr;
  }
  return only;
}

}  // namespace

std::string FitError::Text() const {
  if (of_node != nullptr) return of_node;
  if (wanted > 0) return fmt::format("{}/{} NodeInsufficientDevice", devices, wanted);
  std::vector<std::string> items;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0)
      items.push_back(fmt::format("{}/{} {}", counts[i], devices, kRefusalNames[i]));
  }
  std::sort(items.begin(), items.end());
  return Join(items, ", ");
}

DeviceUsages InDeviceOrder(const NodeDevices& node, const UsageByDevice& usages) {
  DeviceUsages ordered(node.devices.size());
  for (size_t i = 0; i < ordered.size(); ++i) {
    if (const DeviceUsage* const usage = Find(usages, node.devices[i].id)) ordered[i] = *usage;
  }
  return ordered;
}

Placement Place(const GpuRequests& gpus, const NodeDevices& node, const DeviceUsages& usages,
                const ResourceQuotaLimit& quota_left, bool packs) {
  const Preferences& preferences = gpus.preferences;
  std::vector<Candidate> candidates;
  candidates.reserve(usages.size());
  for (size_t i = usages.size(); i-- > 0;) candidates.push_back({&node.devices[i], usages[i]});
  Candidates order;
  order.reserve(candidates.size());
  for (Candidate& candidate : candidates) order.push_back(&candidate);

  Allocations allocations;
  allocations.reserve(gpus.containers.size());
  ResourceQuotaLimit left = quota_left;
  for (const auto& [role, request] : gpus.containers) {
    std::vector<DeviceShare>& shares = allocations.emplace_back(Allocation{role}).shares;
    if (request.devices == 0) continue;
    if (const auto fit_error = CheckCardCount(request, node)) return {.fit_error = *fit_error};
    for (Candidate* const candidate : order) {
      candidate->score =
          Score(candidate->usage, CapacityOf(*candidate->device), preferences.weights);
    }
    const DeviceQuery query{request, preferences, node, left};
    std::stable_sort(order.begin(), order.end(), [&](const Candidate* a, const Candidate* b) {
      return TriedBefore(*a, *b, query, packs);
    });
    const Choice choice = Choose(order, query);
    if (std::ssize(choice.taken) < request.devices) return {.fit_error = choice.fit_error};
    for (Candidate* const candidate : choice.taken) {
      const Device& device = *candidate->device;
      shares.push_back({device.id, device.type, request.MemoryOn(device), request.CusOn(device)});
      if (role == Role::kInit) continue;
      candidate->usage += UsageOf(shares.back(), &device);
      left = left.Less({shares.back().memory, request.CoreShare()});
    }
  }
  return {std::move(allocations)};
}

Placement PlaceEvenIfFull(const GpuRequests& gpus, const NodeDevices& node,
                          const DeviceUsages& usages) {
  Placement placement = Place(gpus, node, usages);
  return placement.fits() ? placement : Place(gpus, node, DeviceUsages(usages.size()));
}

std::optional<FitError> CheckFit(const GpuRequests& gpus, const NodeDevices& node,
                                 const DeviceUsages& usages, const ResourceQuotaLimit& quota_left) {
  const Request* const request = SimpleRequest(gpus);
  if (request == nullptr) return Place(gpus, node, usages, quota_left).fit_error;
  if (const auto fit_error = CheckCardCount(*request, node)) return fit_error;
  FitError fit_error{.devices = static_cast<std::uint16_t>(usages.size())};
  for (size_t i = 0; i < usages.size(); ++i) {
    Refusal refusal = WhyUnusable(node.devices[i], node, gpus.preferences);
    if (refusal == Refusal::kNone)
      refusal =
          WhyNoFit(node.devices[i], usages[i], {*request, gpus.preferences, node, quota_left});
    ++fit_error[refusal == Refusal::kNone ? Refusal::kTooFew : refusal];
    if (fit_error[Refusal::kTooFew] == request->devices) return std::nullopt;
  }
  return fit_error;
}

bool MayUse(const Preferences& preferences, const NodeDevices& node, const Device& device) {
  return WhyUnusable(device, node, preferences) == Refusal::kNone &&
         IdIsWanted(device, preferences);
}

Headroom HeadroomOf(const NodeDevices& node, const DeviceUsages& usages, bool only_in_use) {
  Headroom most{MiB{-1}};
  for (size_t i = 0; i < usages.size(); ++i) {
    const Device& device = node.devices[i];
    if (usages[i].slots >= device.slots || device.cus < Cus{1} ||
        (only_in_use && usages[i].slots == 0))
      continue;
    // A percentage books its share of the CUs rounded down, or more.
    const Percent cores{((device.cus - usages[i].cus).count * 100 + 99) / device.cus.count};
    most = {std::max(most.memory, device.memory - usages[i].memory), std::max(most.cores, cores)};
  }
  return most;
}

float Fullness(const NodeDevices& node, const DeviceUsages& usages) {
  DeviceUsage usage;
  DeviceUsage capacity;
  for (size_t i = 0; i < usages.size(); ++i) {
    usage += usages[i];
    capacity += CapacityOf(node.devices[i]);
  }
  return Score(usage, capacity, {});
}

bool TypeIsWanted(const Device& device, const Preferences& preferences) {
  if (!preferences.profile.empty() && !HasProfile(device, preferences.profile)) return false;
  const auto is_alike = [&](const Device& kind) { return AreAlike(kind, device); };
  if (!preferences.only_kinds.empty() && FindIf(preferences.only_kinds, is_alike) == nullptr)
    return false;
  if (preferences.use_types.empty() && preferences.avoid_types.empty()) return true;
  const std::string type = ToLower(device.type);
  const auto matches = [&](const std::vector<std::string>& parts) {
    return std::any_of(parts.begin(), parts.end(), [&](const std::string& part) {
      return type.find(part) != std::string::npos;
    });
  };
  return (preferences.use_types.empty() || matches(preferences.use_types)) &&
         !matches(preferences.avoid_types);
}

}  // namespace amvgpu
