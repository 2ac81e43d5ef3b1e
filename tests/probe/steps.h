#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>

namespace amvgpu::probe {

// Each step takes the number after its "=", and returns "ok", a reading or an error's name.
using Steps = std::map<std::string, std::function<std::string(size_t)>>;

inline size_t Bytes(size_t mib) { return mib << 20; }

Steps HipSteps();
Steps BelowHipSteps();

}  // namespace amvgpu::probe
