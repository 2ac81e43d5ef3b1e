#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/mutex.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/enforcement/dmem.h"
#include "daemon/inventory/monitor.h"
#include "hardware/cgroups.h"

namespace amvgpu {

// Writes pods' dmem caps, and puts back any that go missing. A cap that cannot be written does
// not stop the pod, which still has the hook; an event and its annotation say so. Thread-safe.
class DmemKeeper {
 public:
  DmemKeeper(DmemOptions options, std::string cgroup_root, const InventoryMonitor& inventory,
             GrantStore& store, kube::Events& events);

  // For PreStartContainer: the pod's cgroup does not exist yet at Allocate.
  void Cap(const Grant& grant);

  // Whether all of the pod's slices are capped, or will be before it starts.
  bool Holds(const Grant& grant) const;

  // For the container's own cgroup.
  DmemSizes CapsOf(const ContainerGrant& container, const Inventory& inventory) const;

  const std::string& cgroup_root() const { return cgroup_root_; }
  MiB headroom() const { return options_.headroom; }
  // Why the node has no caps, or "".
  std::string WhyNone() const;
  // For both.
  const ChangeSignal& changed() const { return changed_; }

 private:
  DmemPlan PlanFor(const Grant& grant) const;
  DmemPlan PlanFor(const Grant& grant, const Inventory& inventory) const;
  void ReadCapacity();
  void Apply(const Grant& grant, const PodCgroups& cgroups);
  void Restore();

  const DmemOptions options_;
  const std::string cgroup_root_;
  const InventoryMonitor& inventory_;
  GrantStore& store_;
  kube::Events& events_;
  ChangeSignal changed_;

  mutable Mutex mutex_;
  std::optional<StatusOr<DmemSizes>> capacity_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> failed_ ABSL_GUARDED_BY(mutex_);  // pod UIDs
  Worker worker_;
};

}  // namespace amvgpu
