// Container Device Interface: the same names and file as HAMi's plugin.
#pragma once

#include <string>

#include "base/json.h"
#include "daemon/inventory/offer.h"

namespace amvgpu {

inline constexpr const char* kCdiSpecFile = "amd.com-gpu.json";

// Every containerd with CDI reads this version; 0.6.0 needs 1.7.13.
inline constexpr const char* kCdiVersion = "0.5.0";

// An entry of deviceNodes. The runtime looks up the numbers on the node.
json::object CdiDeviceNode(const std::string& path);

// Such as "amd.com/gpu=card1".
std::string CdiName(const OfferedDevice& device);
std::string CdiSpec(const Inventory& inventory);

}  // namespace amvgpu
