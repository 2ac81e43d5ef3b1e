#pragma once

#include <string>
#include <vector>

#include "policy/settings.h"

namespace amvgpu::cli {

struct PlanOptions {
  std::vector<std::string> files;
  std::string output = "table";
  Settings settings;
};

// Warnings go to standard error.
StatusOr<std::string> RunPlan(const PlanOptions& options);

}  // namespace amvgpu::cli
