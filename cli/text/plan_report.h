#pragma once

#include <string>

#include "console/plan/planner.h"

namespace amvgpu::console {

std::string ReportAsJson(const Planner& planner);
std::string ReportAsTables(const Planner& planner);

}  // namespace amvgpu::console
