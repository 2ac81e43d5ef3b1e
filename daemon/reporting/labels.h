// The labels of ROCm's node labeller.
#pragma once

#include <string>
#include <vector>

#include "api/node_status.h"
#include "api/pod.h"
#include "model/gpu.h"

namespace amvgpu {

struct DriverVersion {
  std::string version;  // only AMD's packaged driver states one
  std::string source;
};

// Each partition counts as a GPU. A label that Kubernetes would refuse is left out.
StringMap LabelsFor(const std::vector<Gpu>& gpus, const std::vector<PhysicalCard>& boards,
                    const DriverVersion& driver);

}  // namespace amvgpu
