#pragma once

#include <set>
#include <utility>

#include "daemon/inventory/monitor.h"

namespace amvgpu {

// Warns of GPU memory that a process outside any pod holds: schedulers count it as free.
class UsageWatch {
 public:
  UsageWatch(const PluginOptions& options, const InventoryMonitor& inventory, kube::Events& events);

 private:
  void Look();

  const PluginOptions& options_;
  const InventoryMonitor& inventory_;
  kube::Events& events_;
  std::set<std::pair<int, std::string>> reported_;  // process and card id
  Worker worker_;
};

}  // namespace amvgpu
