#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu {

struct Setting {
  std::string key;
  std::vector<std::string> values;  // several for a list, none for an empty value
  int line;
};

// A YAML (or JSON) map from flag names to values or lists of values, of at most 64 KiB.
StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path);

}  // namespace amvgpu
