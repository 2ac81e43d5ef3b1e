// Sets what processes hold against what their containers were granted.
#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "daemon/allocation/grant_store.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {

// One slice of one pod on one card. It points into the arguments of MeasureSlices.
struct SliceUsage {
  const Grant* grant;
  const ContainerGrant* container;
  const DeviceGrant* card;
  Bytes used;  // if pods share the slice, that of one of them is the sum
  std::vector<const GpuProcess*> processes;  // the largest first
  Bytes maybe_imported;                      // the part of `used` that another slice may count too

  bool is_over() const { return used - maybe_imported > ToBytes(card->most_held()); }
};

// Only slices that are in use. A process whose container the pod's status does not name yet is
// left out.
std::vector<SliceUsage> MeasureSlices(const std::vector<GpuProcess>& processes,
                                      const Grants& grants, const std::vector<Pod>& pods);

}  // namespace amvgpu
