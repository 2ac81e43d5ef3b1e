// Read once at start-up. docs/reference.md explains each.
#pragma once

#include <string>
#include <vector>

#include "hardware/survey.h"
#include "model/units.h"

namespace amvgpu {

enum class Mode { kCoordinator, kHami, kExclusive };

// What the node offers of its GPUs.
struct OfferOptions {
  Mode mode = Mode::kCoordinator;
  int split_count = 0;                // 0: by the GPU's generation
  std::vector<std::string> excluded;  // as NormalizeExclusion gives them
  MiB reserved_memory;
};

struct PluginOptions {
  HardwareSources hardware;
  OfferOptions offer;

  std::string node_name;
  std::string kubeconfig;
  std::string kubelet_dir = "/var/lib/kubelet";
  std::string state_dir = "/var/lib/amvgpu";  // the same path on the node as here
  std::string cgroup_root = "/sys/fs/cgroup";
  std::string proc_root = "/proc";
  std::string hook_library;  // empty: ../lib/libamvgpu.so, from the program
  std::string cdi_spec_dir;  // empty: no CDI
  std::string probe_address = ":9394";
  bool spread_whole_gpus = false;
  int pulse_seconds = 10;
  int hip_log_level = 0;
  bool use_dmem = true;
  MiB dmem_headroom{256};
  bool kill_over_limit = false;
};

}  // namespace amvgpu
