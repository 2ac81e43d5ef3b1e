// Which cards of a node a pod gets. The rules and the reasons are HAMi's.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/booking.h"
#include "api/registration.h"
#include "model/device.h"
#include "model/gpu_requests.h"

namespace amvgpu {

// What is taken of each of a node's cards, in their order.
using DeviceUsages = std::vector<DeviceUsage>;

DeviceUsages InDeviceOrder(const NodeDevices& node, const UsageByDevice& usages);

// What a ResourceQuota allows, summed over cards. Absent means no limit.
struct ResourceQuotaLimit {
  std::optional<MiB> memory;
  std::optional<Percent> cores;

  bool operator==(const ResourceQuotaLimit&) const = default;
};

enum class Refusal : std::uint8_t {
  kNone,
  kUnhealthy,
  kCordoned,
  kType,
  kNuma,
  kId,
  kSlots,
  kInUse,
  kQuota,
  kMemory,
  kCores,
  kLink,
  kTooFew,
};

// Why a node cannot take a pod. It is cheap to make and compare; only Text() allocates.
struct FitError {
  const char* of_node = nullptr;  // a reason that concerns no card
  std::uint16_t devices = 0;
  std::uint16_t wanted = 0;  // set if the node has fewer cards than this
  std::array<std::uint16_t, static_cast<size_t>(Refusal::kTooFew) + 1> counts{};

  auto operator<=>(const FitError&) const = default;
  std::uint16_t& operator[](Refusal refusal) { return counts[static_cast<size_t>(refusal)]; }

  // Such as "1/2 CardInsufficientMemory".
  std::string Text() const;
};

struct Placement {
  std::optional<Booking> booking;  // one list for each container
  FitError fit_error;              // without a booking
};

Placement Place(const GpuRequests& gpus, const NodeDevices& node, const DeviceUsages& usages,
                const ResourceQuotaLimit& quota_left = {});

// Place's verdict without its choice of cards, and for most pods many times faster.
std::optional<FitError> CheckFit(const GpuRequests& gpus, const NodeDevices& node,
                                 const DeviceUsages& usages,
                                 const ResourceQuotaLimit& quota_left = {});

bool TypeIsWanted(const Device& device, const Preferences& preferences);

// Whether the pod could use the card if it were idle and large enough.
bool MayUse(const Preferences& preferences, const NodeDevices& node, const Device& device);

// The most that any one card could give. It rules out a full node in a few instructions.
struct Headroom {
  MiB memory;
  Percent cores;

  bool MightTake(const Request& request) const {
    return request.memory.value_or(MiB{}) <= memory && request.CoreShare() <= cores;
  }
};

Headroom HeadroomOf(const NodeDevices& node, const DeviceUsages& usages);

// How full the node is, from 0 to 30.
float Fullness(const NodeDevices& node, const DeviceUsages& usages);

}  // namespace amvgpu
