#pragma once

#include <set>
#include <string>

#include "daemon/allocation/occupants.h"
#include "daemon/inventory/monitor.h"
#include "kube/events.h"

namespace amvgpu {

// What a drain and a switch work with. `client` and `watcher` are null without the API server.
struct Surroundings {
  const PluginOptions& options;
  InventoryMonitor& inventory;
  const HolderLister& holders;
  kube::Events& events;
  kube::Client* client;
  const NodeWatcher* watcher;
};

// Empties one card that the inventory withholds.
class Drain {
 public:
  Drain(const Surroundings& around, std::string address, std::string mode)
      : around_(around), address_(std::move(address)), mode_(std::move(mode)) {}

  // What it waits for, or "" once the card is empty and no scheduler would still choose it.
  std::string Advance();
  // The same check against the API server itself, for the moment before the write.
  bool IsSurelyEmpty() const;

 private:
  bool SchedulersKnow() const;
  std::string SeeOff(const ContainerShares& pods);

  const Surroundings& around_;
  const std::string address_;
  const std::string mode_;
  Deadline settled_at_ = Deadline::max();
  std::set<std::string> told_;  // pod UIDs
  Deadline next_eviction_;
  std::string eviction_problem_;
};

}  // namespace amvgpu
