// A gang's waiting pods count against its namespace's ResourceQuota. So two gangs can each hold a
// part of that quota, and neither can ever create the rest of its pods.
#pragma once

#include <vector>

#include "scheduler/cache/cache.h"

namespace amvgpu {

// An incomplete gang that gives up its pods for a while.
struct Yield {
  const Workload* gang;
  const Workload* in_favour_of;  // null if it is only for whoever may be waiting unseen
};

std::vector<Yield> GangsThatYield(const Cache& cache);

}  // namespace amvgpu
