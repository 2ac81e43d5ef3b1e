#pragma once

#include <string>

#include "cli/plan/planner.h"

namespace amvgpu::cli {

std::string ReportAsJson(const Planner& planner);
std::string ReportAsTables(const Planner& planner);

}  // namespace amvgpu::cli
