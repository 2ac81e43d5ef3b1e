// DRM's count of the VRAM that each open render node refers to, from /proc/PID/fdinfo.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/gpu.h"

namespace amvgpu {

// One opening of a device node. Duplicated and inherited descriptors are the same client.
struct DrmClient {
  int pid = 0;
  std::int64_t id = 0;  // unique on the node
  std::string device;   // the GPU's id
  // All VRAM in its address space: also KFD's buffers, imported ones, and linked devices'.
  Bytes resident;
  Bytes shared;  // the part that is exported or imported; all of it if the kernel does not say
  Bytes system_memory;  // that it can have mapped on the GPU, at most
};

// The process's clients on `gpus`, each once. Older kernels block in this while a GPU hangs.
std::vector<DrmClient> ReadDrmClients(const std::string& proc_root, int pid,
                                      const std::vector<Gpu>& gpus);

}  // namespace amvgpu
