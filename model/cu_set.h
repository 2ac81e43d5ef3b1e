#pragma once

#include <bitset>
#include <string>
#include <string_view>

#include "base/status.h"
#include "model/units.h"

namespace amvgpu {

inline constexpr int kMaxCus = 1024;  // the longest mask that KFD takes

// Compute units of one card, by their bit in a queue's mask.
using CuSet = std::bitset<kMaxCus>;

CuSet CuRange(std::int64_t first, Cus count);

// A list such as "0-3,8", all below `total`.
StatusOr<CuSet> ParseCuList(std::string_view text, Cus total = Cus{kMaxCus});
std::string FormatCuList(const CuSet& cus);

}  // namespace amvgpu
