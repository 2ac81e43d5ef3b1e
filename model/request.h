// What a container's limits, or one request of a claim, ask for.
#pragma once

#include <optional>
#include <vector>

#include "model/device.h"
#include "model/device_selector.h"

namespace amvgpu {

inline constexpr int kMaxDevicesPerContainer = 64;
inline constexpr std::int64_t kMaxMiB = 999'999;  // "1M" and above is surely meant as bytes

// Sizes are per card. An omitted size means all of the card.
struct Request {
  int devices = 0;
  std::optional<MiB> memory;
  std::optional<Percent> memory_share;  // `memory` wins
  std::optional<Percent> cores;
  bool shares_compute = false;  // it books no CUs, and runs on all of them
  std::optional<Cus> cus;       // in place of `cores`
  std::vector<DeviceSelector> selectors;
  bool of_claim = false;  // it is no limit, so a ResourceQuota on amd.com/gpu does not count it

  bool operator==(const Request&) const = default;

  bool has_compute_size() const { return cores || cus; }
  bool has_size() const { return memory || memory_share || has_compute_size(); }

  bool Selects(const Device& device) const;
  // Whether the device would be large enough if it were idle.
  bool IsWithin(const Device& device) const;

  // What quotas charge for the CUs that it books: the share that it asks for, and not what that is
  // rounded to. A number of CUs is that share of the device, rounded up to a whole percent; all of
  // it if `device` is null, for one that is not known.
  Percent AskedCoreShare(const Device* device) const;
  // The same, but 0 if it books no CUs.
  Percent CoreShareOn(const Device& device) const {
    return shares_compute ? Percent{} : AskedCoreShare(&device);
  }
  // No device makes CoreShareOn less than this.
  Percent LeastCoreShare() const {
    return shares_compute ? Percent{} : cus ? Percent{1} : cores.value_or(Percent{100});
  }

  MiB MemoryOn(const Device& device) const;

  // HAMi's arithmetic, so that four 25 % slices fit a card; but never less than one mask unit,
  // so that bookings that fit always have disjoint masks. More than the device has only if
  // `cus` is.
  Cus CusOn(const Device& device) const;
};

}  // namespace amvgpu
