#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "daemon/allocation/grant_store.h"
#include "daemon/enforcement/dmem.h"
#include "daemon/inventory/monitor.h"
#include "hardware/cgroups.h"

namespace amvgpu {

// Writes pods' dmem caps, and puts back any that go missing. A cap that cannot be written does
// not stop the pod, which still has the hook; an event and its annotation say so. Thread-safe.
class DmemKeeper {
 public:
  DmemKeeper(const PluginOptions& options, const InventoryMonitor& inventory, GrantStore& store,
             kube::Events& events);

  // For PreStartContainer: the pod's cgroup does not exist yet at Allocate.
  void Cap(const Grant& grant);

  // Whether all of the pod's slices are capped, or will be before it starts.
  bool Holds(const Grant& grant) const;

  // Why the node has no caps, or "".
  std::string WhyNone() const;
  // For both.
  const ChangeSignal& changed() const { return changed_; }

 private:
  DmemPlan PlanFor(const Grant& grant) const;
  void ReadCapacity();
  void Cap(const Grant& grant, const PodCgroups& cgroups);
  void Restore();

  const PluginOptions& options_;
  const InventoryMonitor& inventory_;
  GrantStore& store_;
  kube::Events& events_;
  ChangeSignal changed_;

  mutable std::mutex mutex_;
  std::optional<StatusOr<DmemSizes>> capacity_;  // guarded by mutex_
  std::set<std::string> failed_;                 // guarded by mutex_; pod UIDs
  Worker worker_;
};

}  // namespace amvgpu
