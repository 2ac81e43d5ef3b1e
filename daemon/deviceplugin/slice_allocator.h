#pragma once

#include "daemon/allocation/preparer.h"
#include "daemon/deviceplugin/allocator.h"
#include "daemon/deviceplugin/hinted_records.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/inventory/monitor.h"
#include "daemon/inventory/node_watcher.h"

namespace amvgpu {

// The coordinator and hami modes: a scheduler books the devices, and kubelet's slots only count.
// This finds out which container kubelet means, and leaves the rest to the Preparer.
class SliceAllocator final : public Allocator {
 public:
  struct Options {
    Mode mode;
    std::string kubelet_dir;
    std::string sysfs_root;
  };

  SliceAllocator(Options options, const InventoryMonitor& inventory, NodeWatcher& watcher,
                 Preparer& preparer, DmemKeeper& dmem, kube::Events& events)
      : options_(std::move(options)),
        inventory_(inventory),
        watcher_(watcher),
        preparer_(preparer),
        dmem_(dmem),
        events_(events) {}

  SlotIds Prefer(const SlotIds& available, const SlotIds& required, size_t count) override;
  StatusOr<Setup> Allocate(const SlotIds& slots) override;
  Status PreStart(const SlotIds& slots) override;

 private:
  void RestoreEmptySlots(const Pod& pod) const;
  StatusOr<Grants> TryToStart(const SlotIds& slots, Deadline deadline);

  const Options options_;
  const InventoryMonitor& inventory_;
  NodeWatcher& watcher_;
  Preparer& preparer_;
  DmemKeeper& dmem_;
  kube::Events& events_;
  HintedRecords hinted_;
};

}  // namespace amvgpu
