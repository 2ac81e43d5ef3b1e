// The memory of a device that KFD gives to no program, for --reserved-memory=auto.
//
// The driver's own figure moves with what is pinned at the moment, and with the RAM that was free
// when it loaded. An offer must not, because a booking that no longer fits is refused. So these are
// upper estimates from facts that do not change.
#pragma once

#include <string>
#include <vector>

#include "model/gpu.h"

namespace amvgpu {

// The RAM of KFD's CPU nodes; 0 without a driver.
Bytes ReadSystemMemory(const std::string& sysfs_root);

// At least the sum of the node's RAM and VRAM. It is rounded up so far that it stays the same when
// a card is lost or partitioned, or when a new kernel leaves a little less RAM.
Bytes EstimateNodeMemory(Bytes ram, const std::vector<Gpu>& gpus);

// KFD takes it from each partition in full.
MiB DriverReserveOn(const Gpu& gpu, Bytes node_memory);

}  // namespace amvgpu
