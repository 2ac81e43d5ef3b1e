#pragma once

#include <string>
#include <vector>

#include "sim/machine/machine.h"

namespace amvgpu::sim {

// Runs `command` on the machine and serves its calls until it ends. Returns its exit status,
// or 128 plus the signal that ended it.
int Supervise(Machine& machine, bool with_dmem, const std::vector<std::string>& command);

}  // namespace amvgpu::sim
