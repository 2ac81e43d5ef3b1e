// What each queue has and uses, for statuses, metrics and plans.
#pragma once

#include <map>
#include <string>

#include "scheduler/cache/cache.h"

namespace amvgpu {

struct WorkloadCounts {
  int running = 0;
  int stuck = 0;      // they have their room, but a pod cannot start on its card
  int reserving = 0;  // also those whose victims are still stopping
  int waiting = 0;
  Time longest_wait = 0;
  const PodInfo* starved =
      nullptr;  // of the oldest workload that waits although it is within its quota

  void Add(const Workload& workload, Time now);
};

std::map<const Queue*, WorkloadCounts> CountWorkloads(const Cache& cache);

// Of one resource, over all flavors. A Project's GPU memory and compute are one: "gpus", in shares.
// A parent Project's is that of its whole family.
struct Balance {
  std::int64_t ensured = 0;
  std::int64_t used = 0;
  std::int64_t borrowed = 0;
};

std::map<std::string, Balance> BalancesOf(const Queue& queue, const QuotaUsage& usage);

}  // namespace amvgpu
