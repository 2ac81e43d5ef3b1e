// What Projects and Kueue's queues show of themselves.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/cluster.h"

namespace amvgpu {

// Counts workloads.
struct WorkloadCounts {
  int running = 0;
  int reserving = 0;  // also those whose victims are still stopping
  int waiting = 0;
  Time longest_wait = 0;
};

std::map<const Queue*, WorkloadCounts> CountWorkloads(const Cluster& cluster);

// Of one resource, over all flavors. A Project's GPU memory and compute are one: "gpus", in shares.
struct Balance {
  std::int64_t ensured = 0;
  std::int64_t used = 0;
  std::int64_t borrowed = 0;
};

std::map<std::string, Balance> BalancesOf(const Queue& queue);
std::string FormatBalance(const std::string& resource, std::int64_t amount);

struct StatusUpdate {
  ObjectKey key;
  std::string uid;
  json::value status;
};

// For the objects whose stored status differs. Call right after Refresh.
std::vector<StatusUpdate> StatusUpdates(const Cluster& cluster);

}  // namespace amvgpu
