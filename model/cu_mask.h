// Turns a booked number of CUs into a mask.
#pragma once

#include <vector>

#include "model/cu_set.h"
#include "model/gpu.h"

namespace amvgpu {

// Who has which CUs of one card.
struct CuOccupancy {
  std::vector<CuSet> held;  // one set for each container that will run at the same time
  CuSet leaving;            // held by deleted pods that are still stopping
  CuSet reusable;           // held by this pod's own init containers, which end first
};

// As many whole units as `booked` covers, and at least one. Takes reusable units, then free ones,
// then those of leaving pods, and only then the least shared. Within each of these it prefers one
// contiguous run, and otherwise evens out the shader engines, whose thinnest sets the pace.
CuSet PickCus(const Gpu& gpu, Cus booked, const CuOccupancy& occupancy);

}  // namespace amvgpu
