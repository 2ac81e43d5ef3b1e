#pragma once

#include <string_view>

namespace amvgpu {

// Logs the message as a bug of ours, and aborts.
[[noreturn]] void AbortOnBug(std::string_view what, const char* file, int line);

// For an invariant of our own code, never for input. Going on could give a device away twice, while
// a restart rebuilds all state from the cluster.
#define AMVGPU_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::amvgpu::AbortOnBug(#condition, __FILE__, __LINE__))

}  // namespace amvgpu
