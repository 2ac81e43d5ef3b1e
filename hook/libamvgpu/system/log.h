#pragma once

#include "hook/libamvgpu/system/text.h"

namespace amvgpu::hook {

// The values of LIBHIP_LOG_LEVEL. Errors always show.
enum class Level { kError = 1, kWarning, kInfo };

// One line on standard error.
void Log(Level level, const Text& message);

}  // namespace amvgpu::hook
