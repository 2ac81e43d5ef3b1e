// What the plugin's program and the coordinator's have in common.
#pragma once

#include <functional>

#include "cmd/amvgpud/command_line.h"

namespace amvgpu {

// Reads the command line, lets `run` carry out all but kPrint, and returns the exit status.
int RunCommand(int argc, char** argv, const std::function<Status(const Command&)>& run);

// Returns a function that waits for SIGINT or SIGTERM, and returns free memory meanwhile. Call this
// before any thread starts, so that they all inherit the blocked signals.
std::function<void()> PrepareToWaitForStop();

}  // namespace amvgpu
