#pragma once

#include <vector>

#include "model/gpu.h"

namespace amvgpu {

// Gives each GPU an id that is unique on the node, survives a reboot and holds none of ",:;".
// Bookings name cards by it. Where HAMi's plugin has an id, this is the same one:
//
//   a whole GPU   its AMD SMI UUID             c6ff75a3-0000-1000-802a-c130ee448403
//   a partition   its ROCr UUID                GPU-c62ac130ee448403
//
// Where the hardware gives no id, or the same to several, the PCI address and index tell them
// apart.
void AssignIds(std::vector<Gpu>& gpus);

// The AMD SMI UUID of a whole GPU.
std::string SmiId(std::uint64_t serial, int device_id);

}  // namespace amvgpu
