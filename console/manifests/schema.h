// The types of the fields that `plan` reads. In a cluster the API server sees to these.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace amvgpu::console {

bool IsKnownKind(const json::value& object);
// A misspelt kind must not be skipped as an unknown one.
Status CheckSpelling(const std::string& kind);

// Gives each field its type, so that 3 and "3" are the same. An error names the field.
Status Conform(json::value& object, std::vector<std::string>& warnings);

}  // namespace amvgpu::console
