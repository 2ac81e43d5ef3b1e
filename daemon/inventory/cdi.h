// Container Device Interface: the same names and file as HAMi's plugin.
#pragma once

#include <string>

#include "daemon/inventory/offer.h"

namespace amvgpu {

inline constexpr const char* kCdiSpecFile = "amd.com-gpu.json";

// Such as "amd.com/gpu=card1".
std::string CdiName(const OfferedDevice& device);
std::string CdiSpec(const Inventory& inventory);

}  // namespace amvgpu
