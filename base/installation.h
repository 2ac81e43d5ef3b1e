#pragma once

#include <string>

namespace amvgpu {

// The path of a file that is installed with this program, in the lib folder beside its own. It
// works only on Linux.
std::string InstalledFile(const char* name);

}  // namespace amvgpu
