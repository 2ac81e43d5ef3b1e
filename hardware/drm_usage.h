// Joins KFD's and DRM's counts of VRAM, so that no buffer counts twice. No I/O.
//
// Neither count names buffers, and they overlap. KFD counts what a process has allocated through
// it. DRM counts all that is in a client's address space: KFD's buffers once they are mapped,
// buffers of linked cards and other partitions, imported buffers, and page tables. So a container's
// use of a device is the larger of KFD's count and the least that DRM's figures prove.
#pragma once

#include <vector>

#include "hardware/drm_clients.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {

// `processes` have KFD's counts, and include the clients' processes. Returns those that hold any
// memory, with what only DRM knows added.
std::vector<GpuProcess> AddDrmUsage(std::vector<GpuProcess> processes,
                                    const std::vector<DrmClient>& clients);

}  // namespace amvgpu
