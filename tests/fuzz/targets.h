// One target for each parser. It returns the parser's refusal, and aborts if a promise is broken.
#pragma once

#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "base/status.h"

namespace amvgpu::fuzz {

using Target = Status (*)(std::string_view input);
using Targets = std::map<std::string, Target>;

Targets CodecTargets();
Targets NodeFileTargets();
Targets RequestTargets();

// Ends the program with the targets' names if there is none of this name.
Target Choose(const std::string& name);

inline void Require(bool promise) {
  if (!promise) std::abort();
}

// A folder of this process's own.
const std::string& Scratch();
// Writes a file below Scratch(), and returns its path.
std::string Put(const std::string& name, std::string_view content);

}  // namespace amvgpu::fuzz
