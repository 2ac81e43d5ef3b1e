// What the node can see of the containers whose slices change.
#pragma once

#include <map>
#include <string>

#include "api/pod.h"
#include "daemon/allocation/grant_store.h"
#include "daemon/inventory/offer.h"
#include "hardware/cgroups.h"
#include "hardware/gpu_processes.h"

namespace amvgpu {

struct PodReading {
  bool files_are_current = false;  // each of its limits files says what its grant does
  // All of its processes keep to those files, and did so before `used` was measured.
  bool is_acknowledged = false;
  std::string obstacle;                                     // why its limits cannot change at all
  std::map<std::pair<std::string, std::string>, MiB> used;  // by container and device id

  MiB UsedBy(const ContainerGrant& container, const DeviceGrant& card) const {
    const auto found = used.find({container.name, card.id});
    return found == used.end() ? MiB{} : found->second;
  }
};

struct NodeReading {
  bool is_measured = false;                 // the driver counts each process's memory
  std::map<std::string, PodReading> pods;   // by UID
  std::map<std::string, MiB> outside_pods;  // what other processes hold, by device id
};

// All but `used`. `cgroup` is the pod's, or null.
PodReading ReadLimitsFiles(const Grant& grant, const Inventory& inventory, const StateLayout& files,
                           const std::string* cgroup, const std::string& proc_root);

// Adds `used` to the pods that `reading` has, and `outside_pods`.
void AddUse(const std::vector<GpuProcess>& processes, const Grants& grants,
            const std::vector<Pod>& pods, NodeReading& reading);

}  // namespace amvgpu
