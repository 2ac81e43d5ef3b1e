// Amounts that must not be mixed up.
#pragma once

#include <compare>
#include <cstdint>

namespace amvgpu {

template <typename Unit>
struct Amount {
  std::int64_t count = 0;

  auto operator<=>(const Amount&) const = default;
  Amount operator+(Amount other) const { return {count + other.count}; }
  Amount operator-(Amount other) const { return {count - other.count}; }
  Amount& operator+=(Amount other) { return *this = *this + other; }
};

using Bytes = Amount<struct BytesUnit>;
using MiB = Amount<struct MiBUnit>;
using Percent = Amount<struct PercentUnit>;
using Cus = Amount<struct CusUnit>;  // compute units

inline Bytes ToBytes(MiB size) { return {size.count << 20}; }
inline MiB ToWholeMiB(Bytes size) { return {size.count >> 20}; }

}  // namespace amvgpu
