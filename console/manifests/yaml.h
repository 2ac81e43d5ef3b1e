#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace amvgpu::console {

struct Document {
  json::value value;
  int line;
};

// YAML or JSON, in UTF-8 or UTF-16, with aliases and merge keys resolved. Every YAML scalar but
// null becomes a string: only the field that it stands in says what it is.
StatusOr<std::vector<Document>> ParseDocuments(const std::string& text);

}  // namespace amvgpu::console
