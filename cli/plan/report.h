#pragma once

#include <string>

#include "cli/plan/rehearsal.h"

namespace amvgpu::cli {

std::string ReportAsJson(const Rehearsal& rehearsal);
std::string ReportAsTables(const Rehearsal& rehearsal);

}  // namespace amvgpu::cli
