#pragma once

#include <string>
#include <vector>

#include "api/settings.h"
#include "console/manifests/manifests.h"

namespace amvgpu::console {

struct PlanOptions {
  std::vector<Manifest> start;  // a step before the files
  std::vector<std::string> files;
  std::string output = "table";
  Settings settings;
};

// Warnings go to standard error.
StatusOr<std::string> RunPlan(PlanOptions options);

}  // namespace amvgpu::console
