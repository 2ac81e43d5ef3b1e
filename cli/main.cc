#include <fmt/core.h>

#include <cstdio>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  constexpr int kFailed = 1;
  constexpr int kBadUsage = 2;
  const auto command = amvgpu::cli::ParseCommandLine({argv + 1, argv + argc});
  const amvgpu::StatusOr<std::string> output = command.ok() ? (*command)() : command.status();
  if (!output.ok()) {
    fmt::print(stderr, "error: {}\n", amvgpu::Message(output.status()));
    return command.ok() ? kFailed : kBadUsage;
  }
  const bool written = std::fwrite(output->data(), 1, output->size(), stdout) == output->size() &&
                       std::fflush(stdout) == 0;
  if (!written) std::perror("error: cannot write the output");
  return written ? 0 : kFailed;
}
