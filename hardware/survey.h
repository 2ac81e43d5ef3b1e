// Discovery from all sources: sysfs, and then what libdrm and ROCm SMI add to it.
#pragma once

#include <string>

#include "hardware/discovery.h"

namespace amvgpu {

struct HardwareSources {
  std::string sysfs_root = "/sys";
  std::string dev_root = "/dev";
  std::string smi_library = "librocm_smi64.so.1";  // "" for none
};

// A library that is missing or fails costs only its share: the names, and the APU and VF flags.
StatusOr<Discovery> SurveyGpus(const HardwareSources& sources);

}  // namespace amvgpu
