#pragma once

#include "daemon/allocation/setup.h"
#include "daemon/deviceplugin/allocator.h"
#include "daemon/enforcement/dmem_keeper.h"
#include "daemon/inventory/monitor.h"

namespace amvgpu {

// Exclusive mode: kubelet's slots are the GPUs themselves, so there is no state and no API call.
class ExclusiveAllocator final : public Allocator {
 public:
  struct Options {
    std::string kubelet_dir;
    bool use_cdi;
    bool spread;  // choose the farthest GPUs, not the closest
  };

  ExclusiveAllocator(Options options, const InventoryMonitor& inventory, DmemKeeper& dmem)
      : options_(std::move(options)), inventory_(inventory), dmem_(dmem) {}

  SlotIds Prefer(const SlotIds& available, const SlotIds& required, size_t count) override;
  StatusOr<Setup> Allocate(const SlotIds& slots) override;
  Status PreStart(const SlotIds& slots) override;

 private:
  const Options options_;
  const InventoryMonitor& inventory_;
  DmemKeeper& dmem_;
};

}  // namespace amvgpu
