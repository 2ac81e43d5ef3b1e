// This folder has the functions that the hook stands in front of. In a process that uses no GPU,
// each goes straight on to the next library. There is no constructor: this loads into every
// process.
#pragma once

#include <cerrno>

#include "hook/libamvgpu/system/next_symbol.h"

// Exported under the other library's name, without clashing with that library's own declaration.
#define EXPORT_AS(symbol) asm(symbol) __attribute__((visibility("default")))

namespace amvgpu::hook {

inline int WithErrno(long result) {
  if (result >= 0) return static_cast<int>(result);
  errno = static_cast<int>(-result);
  return -1;
}

}  // namespace amvgpu::hook
