// A private view of /dev and /sys, in which only simulated GPUs exist.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "sim/machine/machine.h"

namespace amvgpu::sim {

// Moves this process into a mount namespace of its own, and without root into a user namespace
// too. Whatever /sys does not simulate is a link into the real one, at /sys/.real.
void EnterSandbox(const Machine& machine);

// The simulated device that a file stands for, if any.
std::optional<dev_t> SimulatedDevice(const struct stat& file);

}  // namespace amvgpu::sim
