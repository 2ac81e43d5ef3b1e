#pragma once

#include "daemon/allocation/grant_store.h"
#include "daemon/allocation/setup.h"
#include "daemon/deviceplugin/admitting.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// The coordinator and hami modes: a scheduler books the cards, and kubelet's slots only count.
// This gathers the facts and records the outcome; the decisions are in the files beside it.
class SliceAllocator final : public Allocator {
 public:
  SliceAllocator(const PluginOptions& options, const InventoryMonitor& inventory,
                 NodeWatcher& watcher, GrantStore& store, DmemKeeper& dmem, kube::Events& events)
      : options_(options),
        inventory_(inventory),
        watcher_(watcher),
        store_(store),
        dmem_(dmem),
        events_(events) {}

  SlotIds Prefer(const SlotIds& available, const SlotIds& required, size_t count) override;
  StatusOr<Setup> Allocate(const SlotIds& slots) override;
  Status PreStart(const SlotIds& slots) override;

 private:
  StatusOr<Setup> Serve(const Admitting& admitting, size_t slot_count, Deadline deadline);
  StatusOr<Grant> Decide(const Admitting& admitting, const Grants& grants,
                         const Inventory& inventory) const;
  void RestoreEmptySlots(const Pod& pod) const;
  Status PrepareHook(const Grant& grant, const ContainerGrant& container, const Devices& devices,
                     const GrantStore::Access& access) const;
  // Gives no grant for a container that another plugin served.
  StatusOr<Grants> TryToStart(const SlotIds& slots, Deadline deadline);
  Status CheckUnrecorded(const CheckpointEntry& entry, const std::vector<Pod>& pods,
                         const Inventory& inventory) const;

  const PluginOptions& options_;
  const InventoryMonitor& inventory_;
  NodeWatcher& watcher_;
  GrantStore& store_;
  DmemKeeper& dmem_;
  kube::Events& events_;
};

}  // namespace amvgpu
