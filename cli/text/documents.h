// A view as `-o json` and `-o yaml` print it.
#pragma once

#include <string>

#include "base/json.h"

namespace amvgpu::console {

std::string FormatJson(const json::value& value);
std::string FormatYaml(const json::value& value);

}  // namespace amvgpu::console
