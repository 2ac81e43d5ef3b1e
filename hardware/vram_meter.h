// Measures each process's VRAM from all that the kernel offers.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/timeout_runner.h"
#include "hardware/drm_clients.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {

// Not thread-safe.
class VramMeter {
 public:
  VramMeter(HardwareSources sources, std::string cgroup_root)
      : sources_(std::move(sources)), cgroup_root_(std::move(cgroup_root)) {}

  // The processes that hold memory of `gpus`. It searches for DRM clients only among KFD's users
  // and the processes of the pods with these UIDs, so other pods cost nothing. A pod whose search
  // hangs or is slow is measured by KFD's counts alone.
  std::vector<GpuProcess> Measure(const std::vector<Gpu>& gpus, const std::set<std::string>& pods);

 private:
  const HardwareSources sources_;
  const std::string cgroup_root_;
  std::vector<GpuProcess> kfd_users_;  // from the last call
  TimeoutRunner<std::vector<DrmClient>> searches_;
};

}  // namespace amvgpu
