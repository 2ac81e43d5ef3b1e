#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu::cli {

// Returns what goes to standard output.
using Command = std::function<StatusOr<std::string>()>;

// `arguments` follow the program's name.
StatusOr<Command> ParseCommandLine(const std::vector<std::string>& arguments);

}  // namespace amvgpu::cli
