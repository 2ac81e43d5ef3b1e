// KFD's count of the VRAM that each process has asked for.
#pragma once

#include <cstdint>
#include <map>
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

// Only processes that hold any.
std::vector<ProcessUsage> ReadKfdUsage(const std::string& sysfs_root);

}  // namespace amvgpu
