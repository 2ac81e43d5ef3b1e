#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "daemon/allocation/checkpoint.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/enforcement/dmem.h"
#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"
#include "hardware/cgroups.h"

namespace amvgpu {

// Writes pods' dmem caps, and puts back any that go missing. A cap that cannot be written does
// not stop the pod; an event says so, and so does a slice's annotation. Thread-safe.
class DmemKeeper {
 public:
  struct Sources {
    std::string cgroup_root;
    HardwareSources hardware;
    CheckpointReader read_checkpoint;
    GrantStore* store;           // null in exclusive mode
    const NodeWatcher* watcher;  // null without the API server
  };

  DmemKeeper(DmemOptions options, Sources sources, const InventoryMonitor& inventory,
             kube::Events& events);

  // For PreStartContainer: the pod's cgroup does not exist yet at Allocate.
  void Cap(const Grant& grant);
  // The same for a pod whose devices kubelet has picked.
  void CapExclusive(const std::string& pod_uid);

  // For a grant whose size has changed while its pod runs. Do not hold the store's lock.
  void Follow(const Grant& grant, const PodCgroups& cgroups);

  // Whether all of the pod's slices are capped, or will be before it starts.
  bool Holds(const Grant& grant) const;

  // For the container's own cgroup.
  DmemSizes CapsOf(const ContainerGrant& container, const Inventory& inventory) const;

  const std::string& cgroup_root() const { return sources_.cgroup_root; }
  MiB headroom() const { return options_.headroom; }
  // Why the node has no caps, or "".
  std::string WhyNone() const;
  // For both.
  const ChangeSignal& changed() const { return changed_; }

 private:
  struct CapState {
    bool failed = false;
    bool may_be_late = false;  // the pod may have held memory before it had the cap
    bool misses_memory = false;
  };

  DmemPlan PlanFor(const Grant& grant) const;
  DmemPlan PlanFor(const Grant& grant, const Inventory& inventory) const;
  void ReadCapacity();
  Grants ListExclusive() const;
  std::optional<Grants> ListGrants() const;
  void Apply(const Grant& grant, const PodCgroups& cgroups, bool starts_now);
  Status ApplyToContainers(const Grant& grant, const std::string& pod_cgroup) const;
  void CheckLateCaps(const Grants& grants, const PodCgroups& cgroups);
  void Record(const Grant& grant, bool CapState::* problem, const Status& status,
              const char* consequence);
  void Restore();

  const DmemOptions options_;
  const Sources sources_;
  const InventoryMonitor& inventory_;
  kube::Events& events_;
  ChangeSignal changed_;

  Mutex restoring_;  // keeps Restore from writing a size that Follow has replaced
  mutable Mutex mutex_ ABSL_ACQUIRED_AFTER(restoring_);
  std::optional<StatusOr<DmemSizes>> capacity_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, CapState> caps_ ABSL_GUARDED_BY(mutex_);  // by pod UID
  Worker worker_;
};

}  // namespace amvgpu
