// Who has how much of which devices, and whether that fits.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/device.h"
#include "model/peak.h"

namespace amvgpu {

// One owner's share of one device.
struct DeviceShare {
  std::string id;
  std::string type;
  MiB memory;  // read it with MemoryOf
  Cus cus;     // 0 means none of its own

  bool operator==(const DeviceShare&) const = default;
};

// As in HAMi, 0 MiB stands for all of the device. `device` is null if it is not known.
MiB MemoryOf(const DeviceShare& share, const Device* device);

// What one owner has.
struct Allocation {
  Role role = Role::kApp;
  std::vector<DeviceShare> shares;

  bool operator==(const Allocation&) const = default;
};

// A pod's: one for each of its containers, in their order; or none at all.
using Allocations = std::vector<Allocation>;

// What is taken of one device.
struct DeviceUsage {
  int slots = 0;
  MiB memory;
  Cus cus;
  int unmasked = 0;  // the slots with no CUs of their own

  bool operator==(const DeviceUsage&) const = default;

  DeviceUsage operator+(const DeviceUsage& other) const {
    return {slots + other.slots, memory + other.memory, cus + other.cus, unmasked + other.unmasked};
  }
  DeviceUsage operator-(const DeviceUsage& other) const {
    return {slots - other.slots, memory - other.memory, cus - other.cus, unmasked - other.unmasked};
  }
  DeviceUsage& operator+=(const DeviceUsage& other) { return *this = *this + other; }
  DeviceUsage& operator-=(const DeviceUsage& other) { return *this = *this - other; }
  void RaiseTo(const DeviceUsage& floor);
};

DeviceUsage UsageOf(const DeviceShare& share, const Device* device);

// By device id.
struct UsageByDevice : std::map<std::string, DeviceUsage> {
  using map::map;

  UsageByDevice& operator+=(const UsageByDevice& more);
  void RaiseTo(const UsageByDevice& floor);
};

// The most that a pod takes of each device at one time. `devices` are its node's.
UsageByDevice PeakUsage(const Allocations& allocations, const std::vector<Device>& devices,
                        bool init_done);

enum class Shortage : std::uint8_t { kNone, kSlots, kMemory, kCus };

// The one rule of fit, for the scheduler and the node: what the device lacks to serve `total`.
inline Shortage ShortageOn(const Device& device, const DeviceUsage& total) {
  if (total.slots > device.slots) return Shortage::kSlots;
  if (total.memory > device.memory) return Shortage::kMemory;
  return total.cus > device.cus ? Shortage::kCus : Shortage::kNone;
}

// What `usage` leaves of the device, and never less than nothing.
inline DeviceUsage FreeOn(const Device& device, const DeviceUsage& usage) {
  return {std::max(device.slots - usage.slots, 0), std::max(device.memory - usage.memory, MiB{}),
          std::max(device.cus - usage.cus, Cus{})};
}

// What pods take of a ResourceQuota, summed over devices.
struct ResourceQuotaUse {
  MiB memory;
  Percent cores;
  std::int64_t devices = 0;  // amd.com/gpu

  bool operator==(const ResourceQuotaUse&) const = default;

  ResourceQuotaUse& operator+=(const ResourceQuotaUse& other) {
    return *this = {memory + other.memory, cores + other.cores, devices + other.devices};
  }
  ResourceQuotaUse& operator-=(const ResourceQuotaUse& other) {
    return *this = {memory - other.memory, cores - other.cores, devices - other.devices};
  }
  void RaiseTo(const ResourceQuotaUse& floor) {
    *this = {std::max(memory, floor.memory), std::max(cores, floor.cores),
             std::max(devices, floor.devices)};
  }
};

// What a ResourceQuota allows. Absent means no limit.
struct ResourceQuotaLimit {
  std::optional<MiB> memory;
  std::optional<Percent> cores;
  std::optional<std::int64_t> devices;

  bool operator==(const ResourceQuotaLimit&) const = default;

  // What `use` leaves of it, and never less than nothing.
  ResourceQuotaLimit Less(const ResourceQuotaUse& use) const;
};

}  // namespace amvgpu
