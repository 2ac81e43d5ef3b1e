// What a container needs to use its cards: device nodes, variables, mounts and the limits file.
#pragma once

#include <string>
#include <vector>

#include "daemon/allocation/checkpoint.h"
#include "daemon/allocation/grant.h"
#include "daemon/inventory/offer.h"
#include "daemon/inventory/state_layout.h"

namespace amvgpu {

inline constexpr const char* kMaskVariable = "HSA_CU_MASK";

using Devices = std::vector<const OfferedDevice*>;

// Device nodes alone, or with `use_cdi` their CDI names.
Setup SetupForDevices(const Devices& devices, bool use_cdi);

struct SetupOptions {
  StateLayout state;
  bool use_cdi = false;
  bool mount_preload_list = true;
  int hip_log_level = 0;
  std::string sysfs_root;
};

// In the order in which ROCm numbers them. Fails if the node no longer offers one.
StatusOr<Devices> DevicesOf(const ContainerGrant& container, const Inventory& inventory);

// `devices` are DevicesOf(container) in both of these.
Setup SetupForGrant(const Grant& grant, const ContainerGrant& container, const Devices& devices,
                    const Inventory& inventory, const SetupOptions& options);
// In the newest version that the grant's hook reads.
std::string LimitsFile(const Grant& grant, const ContainerGrant& container, const Devices& devices);

Status CheckHealthy(const Devices& devices);

// 0.2.0 and other plugins gave partitions their card nodes too, and kubelet still has those
// answers.
std::vector<std::string> WithoutPartitionsCardNodes(std::vector<std::string> nodes,
                                                    const Devices& devices);

// kubelet reuses its stored answer for good, but a reboot can renumber the device nodes. Fails
// unless `stored` still leads to these devices, and they are healthy.
Status CheckStoredSetup(const Setup& stored, const Devices& devices);
Status Renumbered();

}  // namespace amvgpu
