// The coordinator's part in a resize. Growth is booked before the node hears of it, and what a
// slice gives up is freed only after the node has confirmed it.
#pragma once

#include "scheduler/cache/cache.h"

namespace amvgpu {

// What the status of a bound pod that has a ResizeInfo should become. Nothing if it is right, or
// waits for the pod or its node.
std::optional<ResizeStatus> DecideResize(const Cache& cache, const PodInfo& pod);

}  // namespace amvgpu
