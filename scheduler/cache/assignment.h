// Which queue and gang the catalog gives a pod.
#pragma once

#include <set>
#include <string>

#include "scheduler/cache/cache.h"

namespace amvgpu {

QueueAssignment AssignQueue(const Cache& cache, const PodInfo& pod);

}  // namespace amvgpu
