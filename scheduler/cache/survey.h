// What the cache's nodes have to offer Projects.
#pragma once

#include <map>
#include <string>

#include "scheduler/cache/cache.h"

namespace amvgpu {

Capacity SurveyCapacity(const Cache& cache);

// By project, for those whose zones, and the nodes assigned to others, leave less than `gpus`.
std::map<std::string, std::string> OutOfReach(const Cache& cache);

}  // namespace amvgpu
