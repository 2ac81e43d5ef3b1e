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
  Sharing sharing = Sharing::kDefault;
  bool mixed_naming = false;
};

struct NodeFolders {
  std::string kubelet = "/var/lib/kubelet";
  std::string state = "/var/lib/amvgpu";  // the same path on the node as here
  std::string cgroups = "/sys/fs/cgroup";
  std::string cdi_specs;  // empty: no CDI for the device plugin
  std::string claim_cdi_specs = "/var/run/cdi";
};

}  // namespace amvgpu
