// Who keeps a card busy although no pod is booked on it.
#pragma once

#include <string>
#include <vector>

#include "daemon/allocation/occupants.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {

struct Blocker {
  GpuProcess process;
  std::string pod;  // its name or else its UID; empty outside any pod
};

// Every process that has opened /dev/kfd, even an idle one. `watcher` may be null.
std::vector<Blocker> ListBlockers(const PluginOptions& options, const NodeWatcher* watcher);

// Pods that hold other cards are blamed only when nobody else is there: from Linux 7.2 on, their
// device cgroups keep them from blocking.
std::string ExplainBusy(const std::vector<Blocker>& blockers, const ContainerShares& shares);

// "a, b, c and 4 more".
std::string ListAFew(std::vector<std::string> items);

}  // namespace amvgpu
