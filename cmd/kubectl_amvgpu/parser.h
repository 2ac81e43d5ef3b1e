#pragma once

#include "cli/commands/command.h"

namespace amvgpu::console {

// Either a command to run, or a text to print.
struct Parsed {
  const Command* command = nullptr;
  Call call;
  std::string text;
};

// `arguments` follow the program's name.
StatusOr<Parsed> ParseCommandLine(const std::vector<std::string>& arguments);

}  // namespace amvgpu::console
