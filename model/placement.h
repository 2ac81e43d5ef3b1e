// Which devices of a node a pod gets. The rules and the reasons are HAMi's.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/allocation.h"
#include "model/device.h"
#include "model/gpu_requests.h"

namespace amvgpu {

// What is taken of each of a node's devices, in their order.
using DeviceUsages = std::vector<DeviceUsage>;

DeviceUsages InDeviceOrder(const NodeDevices& node, const UsageByDevice& usages);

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
  kSelector,
  kConstraint,
  kTooFew,
};

// Why a node cannot take a pod. It is cheap to make and compare; only Text() allocates.
struct FitError {
  const char* of_node = nullptr;  // a reason that concerns no device
  std::uint16_t devices = 0;
  std::uint16_t wanted = 0;  // set if the node has fewer devices than this
  std::array<std::uint16_t, static_cast<size_t>(Refusal::kTooFew) + 1> counts{};

  auto operator<=>(const FitError&) const = default;
  std::uint16_t& operator[](Refusal refusal) { return counts[static_cast<size_t>(refusal)]; }

  // Such as "1/2 CardInsufficientMemory".
  std::string Text() const;
};

struct Placement {
  Allocations allocations;
  std::optional<FitError> fit_error;  // in place of them

  bool fits() const { return !fit_error; }
};

// A request with no size gets the largest undivided device. With `packs`, devices that are in use
// go before idle ones, whatever the pod's card policy says.
Placement Place(const GpuRequests& gpus, const NodeDevices& node, const DeviceUsages& usages,
                const ResourceQuotaLimit& quota_left = {}, bool packs = false);

// For a pod that runs on the node whatever we say: on free room, or else as if the node were idle.
Placement PlaceEvenIfFull(const GpuRequests& gpus, const NodeDevices& node,
                          const DeviceUsages& usages);

// Place's verdict without its choice of devices, and for most pods many times faster.
std::optional<FitError> CheckFit(const GpuRequests& gpus, const NodeDevices& node,
                                 const DeviceUsages& usages,
                                 const ResourceQuotaLimit& quota_left = {});

bool TypeIsWanted(const Device& device, const Preferences& preferences);

// Whether the pod could use the device if it were idle and large enough.
bool MayUse(const Preferences& preferences, const NodeDevices& node, const Device& device);

// Whether devices that were chosen earlier are still usable, and still meet the pod's selectors and
// constraints. It does not look at their room.
bool MayKeep(const GpuRequests& gpus, const NodeDevices& node, const Allocations& allocations);

// The most that any one device could give. It rules out a full node in a few instructions.
struct Headroom {
  MiB memory;
  Percent cores;
  Cus cus;

  bool operator==(const Headroom&) const = default;

  bool MightTake(const Request& request) const {
    return request.memory.value_or(MiB{}) <= memory &&
           (request.cus ? *request.cus <= cus : request.LeastCoreShare() <= cores);
  }

  void Widen(const Headroom& other) {
    *this = {std::max(memory, other.memory), std::max(cores, other.cores),
             std::max(cus, other.cus)};
  }
};

Headroom HeadroomOf(const NodeDevices& node, const DeviceUsages& usages, bool only_in_use = false);

// How full the node is, from 0 to 30.
float Fullness(const NodeDevices& node, const DeviceUsages& usages);

}  // namespace amvgpu
