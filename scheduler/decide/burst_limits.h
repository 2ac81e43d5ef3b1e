// Memory that a pod bursts into is not booked, so it keeps no other pod waiting. But it must stay
// within the ResourceQuotas and the limits that apply to the pod.
#pragma once

#include "scheduler/cache/cache.h"

namespace amvgpu {

// For each pod that bursts and has its devices: the MiB that it may hold beyond its booking, on all
// of them together. What a quota leaves is divided equally among the pods that burst under it.
std::map<const PodInfo*, MiB> DecideBurstLimits(const Cache& cache);

}  // namespace amvgpu
