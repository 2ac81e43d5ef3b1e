// Read once at start-up. docs/reference.md explains each.
#pragma once

#include <string>
#include <vector>

#include "hardware/discoverer.h"
#include "health/options.h"
#include "model/units.h"
#include "partition/declarations.h"

namespace amvgpu {

enum class Mode { kCoordinator, kHami, kExclusive };

inline const char* NameOf(Mode mode) {
  return mode == Mode::kCoordinator ? "coordinator" : mode == Mode::kHami ? "hami" : "exclusive";
}

// Which GPUs several containers may share. By default undivided ones; the others are the operating
// modes of HAMi's plugin.
enum class Sharing { kDefault, kAll, kOnlyUndividable };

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

struct PartitionOptions {
  Declaration for_all_nodes;
  std::map<std::string, Declaration> by_node;
  bool evict = false;
};

struct PluginOptions {
  HardwareSources hardware;
  OfferOptions offer;
  HealthOptions health;
  PartitionOptions partitions;

  std::string node_name;
  std::string own_namespace;
  std::string kubeconfig;
  std::string kubelet_dir = "/var/lib/kubelet";
  std::string state_dir = "/var/lib/amvgpu";  // the same path on the node as here
  std::string cgroup_root = "/sys/fs/cgroup";
  std::string proc_root = "/proc";
  std::string hook_library;  // empty: ../lib/libamvgpu.so, from the program
  std::string cdi_spec_dir;  // empty: no CDI
  std::string probe_address = ":9394";
  bool spread_whole_gpus = false;
  bool node_labels = true;
  int hip_log_level = 0;
  bool use_dmem = true;
  MiB dmem_headroom{256};
  bool kill_over_limit = false;
};

}  // namespace amvgpu
