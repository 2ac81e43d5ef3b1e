// What Projects and Kueue's queues show of themselves.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/cache/cache.h"

namespace amvgpu {

struct StatusUpdate {
  ObjectKey key;
  std::string uid;
  json::value status;
};

// For the objects whose stored status differs. The cache must be synced.
std::vector<StatusUpdate> StatusUpdates(const Cache& cache);

}  // namespace amvgpu
