#pragma once

#include <string>

#include "api/settings.h"
#include "daemon/allocation/allocation_meter.h"
#include "daemon/allocation/preparer.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

struct DraOptions {
  Delivery delivery = Delivery::kDevicePlugin;
  NodeFolders folders;
  std::string node_name;
  std::string runtime_socket;
};

// The parts of the plugin that the DRA driver works with. They must outlive it.
struct DraParts {
  const InventoryMonitor& inventory;
  kube::Client& client;
  const NodeWatcher& watcher;
  GrantStore& store;
  Preparer& preparer;
  DmemKeeper& dmem;
  kube::Events& events;
  AllocationMeter& meter;
};

}  // namespace amvgpu
