#pragma once

#include "cli/commands/command.h"

namespace amvgpu::console {

// The candidates for the last of `words`, one on each line, and then the line that kubectl expects.
std::string Complete(const std::vector<std::string>& words);

StatusOr<std::string> CompletionScript(const std::string& shell);

}  // namespace amvgpu::console
