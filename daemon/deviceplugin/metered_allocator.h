#pragma once

#include "daemon/allocation/allocation_meter.h"
#include "daemon/deviceplugin/allocator.h"

namespace amvgpu {

// Passes each call on to `inner`, and tells the meter.
class MeteredAllocator final : public Allocator {
 public:
  MeteredAllocator(AllocationMeter& meter, Allocator& inner) : meter_(meter), inner_(inner) {}

  SlotIds Prefer(const SlotIds& available, const SlotIds& required, size_t count) override {
    return inner_.Prefer(available, required, count);
  }

  StatusOr<Setup> Allocate(const SlotIds& slots) override {
    const Deadline started = Clock::now();
    StatusOr<Setup> setup = inner_.Allocate(slots);
    meter_.NoteAllocation(started, !setup.ok() || setup->refuses());
    return setup;
  }

  Status PreStart(const SlotIds& slots) override {
    Status status = inner_.PreStart(slots);
    if (!status.ok()) meter_.NoteRefusedStart();
    return status;
  }

 private:
  AllocationMeter& meter_;
  Allocator& inner_;
};

}  // namespace amvgpu
