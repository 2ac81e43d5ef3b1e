// Who keeps a card busy although no pod is booked on it.
#pragma once

#include <string>
#include <vector>

#include "hardware/gpu_processes.h"
#include "partition/host.h"

namespace amvgpu {

struct Blocker {
  GpuProcess process;
  std::string pod;  // its name or else its UID; empty outside any pod
};

// Every process that has opened /dev/kfd, even an idle one.
std::vector<Blocker> ListBlockers(const HardwareSources& sources, const PartitionHost& host);

// Pods that hold other cards are blamed only when nobody else is there: from Linux 7.2 on, their
// device cgroups keep them from blocking.
std::string ExplainBusy(const std::vector<Blocker>& blockers, const std::vector<CardUser>& users);

// "a, b, c and 4 more".
std::string ListAFew(std::vector<std::string> items);

}  // namespace amvgpu
