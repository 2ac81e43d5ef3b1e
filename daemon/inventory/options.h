#pragma once

#include <string>
#include <vector>

#include "model/units.h"
#include "partition/overrides.h"

namespace amvgpu {

enum class Mode { kCoordinator, kHami, kExclusive };

inline const char* NameOf(Mode mode) {
  return mode == Mode::kCoordinator ? "coordinator" : mode == Mode::kHami ? "hami" : "exclusive";
}

// What the node offers of its GPUs.
struct OfferOptions {
  Mode mode = Mode::kCoordinator;
  int split_count = 0;                // 0: by the GPU's generation
  std::vector<std::string> cordoned;  // by the node's annotation
  std::vector<std::string> excluded;  // as NormalizeExclusion gives them
  MiB reserved_memory;
  bool reserves_for_driver = false;  // in place of `reserved_memory`: see driver_reserve.h
  Bytes node_memory;                 // for that, as EstimateNodeMemory gives it
  Sharing sharing = Sharing::kDefault;
  bool mixed_naming = false;
};

// What a pod gets when it is granted. It keeps that if the node's settings change later.
struct GrantDefaults {
  bool visible_devices_env = true;
  bool save_areas_in_vram = false;
};

struct NodeFolders {
  std::string kubelet = "/var/lib/kubelet";
  std::string state = "/var/lib/amvgpu";  // the same path on the node as here
  // What containers mount under DRA; empty: `state`. kubelet calls no plugin as it starts them, and
  // fails one that may not restart if a file is missing at that moment. So the chart keeps these
  // among kubelet's own files, where no fault of the state folder reaches them.
  std::string claim_files;
  std::string cgroups = "/sys/fs/cgroup";
  std::string cdi_specs;  // empty: no CDI for the device plugin
  std::string claim_cdi_specs = "/var/run/cdi";
};

}  // namespace amvgpu
