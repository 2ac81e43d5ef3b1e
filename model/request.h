// What a container's limits ask for.
#pragma once

#include <optional>

#include "model/device.h"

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

  bool operator==(const Request&) const = default;

  bool has_size() const { return memory || memory_share || cores; }

  Percent CoreShare() const { return shares_compute ? Percent{} : cores.value_or(Percent{100}); }
  MiB MemoryOn(const Device& device) const;

  // HAMi's arithmetic, so that four 25 % slices fit a card; but never less than one mask unit,
  // so that bookings that fit always have disjoint masks.
  Cus CusOn(const Device& device) const;
};

}  // namespace amvgpu
