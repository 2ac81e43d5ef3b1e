// Discovery from all sources: sysfs, and then what libdrm and ROCm SMI add to it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "hardware/discovery.h"
#include "hardware/drm.h"

namespace amvgpu {

struct HardwareSources {
  std::string sysfs_root = "/sys";
  std::string dev_root = "/dev";
  std::string smi_library = "librocm_smi64.so.1";  // "" for none
  std::string proc_root = "/proc";

  // The libraries know only this machine, so they can say nothing of a tree copied from another.
  bool AreThisMachines() const;
};

// A library that is missing or fails costs only its share: the names, the firmware, and the APU and
// VF flags. Each card is asked about once, so a later survey cannot hang. Not thread-safe.
class Discoverer {
 public:
  explicit Discoverer(const HardwareSources& sources)
      : sources_(sources), prober_(sources.dev_root, /*in_full=*/true) {}

  StatusOr<Discovery> Discover();

 private:
  void AskLibraries(const std::vector<Gpu>& gpus);

  const HardwareSources& sources_;
  RenderNodeProber prober_;
  // By PCI address.
  std::map<std::string, std::string> smi_names_;
  std::map<std::string, DrmFacts> drm_facts_;
};

}  // namespace amvgpu
