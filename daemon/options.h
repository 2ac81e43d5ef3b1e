// Read once at start-up. docs/reference.md explains each. plugin.cc gives each part its own.
#pragma once

#include <string>

#include "api/partition_declarations.h"
#include "api/settings.h"
#include "daemon/enforcement/dmem.h"
#include "daemon/inventory/options.h"
#include "hardware/discoverer.h"
#include "health/options.h"

namespace amvgpu {

struct PluginOptions {
  HardwareSources hardware;
  NodeFolders folders;
  OfferOptions offer;
  HealthOptions health;
  PartitionOptions partitions;
  DmemOptions dmem;
  GrantDefaults grants;

  Delivery delivery = Delivery::kDevicePlugin;
  std::string runtime_socket = "/run/containerd/containerd.sock";

  std::string node_name;
  std::string own_namespace;
  std::string kubeconfig;
  std::string hook_library;  // empty: ../lib/libamvgpu.so, from the program
  std::string probe_address = ":9394";
  bool spread_whole_gpus = false;
  bool node_labels = true;
  int hip_log_level = 0;
  bool kill_over_limit = false;
  bool blocks_scale_down = true;
  bool wants_supervisor = false;
};

}  // namespace amvgpu
