#include "model/placement.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"
#include "model/constraint_search.h"
#include "model/device_fit.h"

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
                                      "CardSelectorMismatch",
                                      "CardConstraintMismatch",
                                      "AllocatedCardsInsufficientRequest"};
static_assert(kRefusalNames.size() == FitError().counts.size());

struct Choice {
  DeviceCandidates taken;
  FitError fit_error;
};

// Takes the first `enough` cards that pass.
Choice Walk(const DeviceCandidates& order, const DeviceQuery& query, size_t enough) {
  const Preferences& preferences = query.preferences;
  Choice choice;
  for (DeviceCandidate* const candidate : order) {
    const Device& device = *candidate->device;
    Refusal refusal = WhyUnusable(device, query.node, preferences);
    if (refusal == Refusal::kNone && preferences.numa_bind && !choice.taken.empty() &&
        choice.taken.back()->device->numa_node != device.numa_node) {
      if (std::ssize(choice.taken) >= query.request.devices) break;
      choice.fit_error[Refusal::kNuma] +=
          static_cast<std::uint16_t>(std::exchange(choice.taken, {}).size());
    }
    if (refusal == Refusal::kNone) refusal = WhyRequestDoesNotFit(device, candidate->usage, query);
    const auto is_linked = [&](const DeviceCandidate* taken) {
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

Choice Choose(DeviceCandidates order, const DeviceQuery& query) {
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
  choice.taken = ClosestCandidates(std::move(choice.taken), query.request);
  return choice;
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
  if (gpus.preferences.numa_bind || gpus.preferences.link_bind || !gpus.constraints.empty())
    return nullptr;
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
  if (!gpus.constraints.empty())
    return PlaceUnderConstraints(gpus, node, usages, quota_left, packs);
  const Preferences& preferences = gpus.preferences;
  std::vector<DeviceCandidate> candidates;
  candidates.reserve(usages.size());
  for (size_t i = usages.size(); i-- > 0;) candidates.push_back({&node.devices[i], usages[i]});
  DeviceCandidates order;
  order.reserve(candidates.size());
  for (DeviceCandidate& candidate : candidates) order.push_back(&candidate);

  Allocations allocations;
  allocations.reserve(gpus.containers.size());
  ResourceQuotaLimit left = quota_left;
  for (const GpuRequests::Part& part : gpus.containers) {
    const Request& request = part.request;
    std::vector<DeviceShare>& shares = allocations.emplace_back(Allocation{part.role}).shares;
    if (request.devices == 0) continue;
    if (const auto fit_error = CheckCardCount(request, node)) return {.fit_error = fit_error};
    const DeviceQuery query{request, preferences, node, left};
    SortByCardPolicy(order, query, packs);
    const Choice choice = Choose(order, query);
    if (std::ssize(choice.taken) < request.devices) return {.fit_error = choice.fit_error};
    for (DeviceCandidate* const candidate : choice.taken)
      shares.push_back(TakeShare(part, *candidate, left));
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
      refusal = WhyRequestDoesNotFit(node.devices[i], usages[i],
                                     {*request, gpus.preferences, node, quota_left});
    ++fit_error[refusal == Refusal::kNone ? Refusal::kTooFew : refusal];
    if (fit_error[Refusal::kTooFew] == request->devices) return std::nullopt;
  }
  return fit_error;
}

bool MayUse(const Preferences& preferences, const NodeDevices& node, const Device& device) {
  return WhyUnusable(device, node, preferences) == Refusal::kNone &&
         IdIsWanted(device, preferences);
}

bool MayKeep(const GpuRequests& gpus, const NodeDevices& node, const Allocations& allocations) {
  if (allocations.size() != gpus.containers.size()) return false;
  for (size_t i = 0; i < allocations.size(); ++i) {
    for (const DeviceShare& share : allocations[i].shares) {
      const Device* const device = FindBy(node.devices, &Device::id, share.id);
      if (device == nullptr || !MayUse(gpus.preferences, node, *device) ||
          !gpus.containers[i].request.Selects(*device))
        return false;
    }
  }
  return std::ranges::all_of(gpus.constraints, [&](const DeviceConstraint& it) {
    return MeetsConstraint(it, node, allocations);
  });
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
    most.Widen({device.memory - usages[i].memory, cores, device.cus - usages[i].cus});
  }
  return most;
}

float Fullness(const NodeDevices& node, const DeviceUsages& usages) {
  DeviceUsage usage;
  DeviceUsage capacity;
  for (size_t i = 0; i < usages.size(); ++i) {
    usage += usages[i];
    capacity += FullUsageOf(node.devices[i]);
  }
  return LoadScore(usage, capacity, {});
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
