// KFD's count of the VRAM that each process has asked for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/units.h"

namespace amvgpu {

struct ProcessUsage {
  int pid = 0;                         // in the host's namespace
  std::map<std::int64_t, Bytes> vram;  // by KFD's GPU id
};

// Whether the driver keeps these counters.
bool HasKfdUsage(const std::string& sysfs_root);

// All that have opened /dev/kfd. They stay listed until they end.
std::vector<int> ListKfdProcesses(const std::string& sysfs_root);

// On how many CUs of the GPU the process has waves at this moment. Nothing if the driver does not
// say, as for RDNA cards before Linux 7.3.
std::optional<int> ReadBusyCus(const std::string& sysfs_root, int pid, std::int64_t gpu_id);

// Only processes that hold any.
std::vector<ProcessUsage> ReadKfdUsage(const std::string& sysfs_root);

}  // namespace amvgpu
