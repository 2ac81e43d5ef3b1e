#include "base/check.h"

#include <cstdlib>

#include "base/log.h"

namespace amvgpu {

void AbortOnBug(std::string_view what, const char* file, int line) {
  log::Write(log::Level::kError, fmt::format("bug at {}:{}: expected {}", file, line, what));
  std::abort();
}

}  // namespace amvgpu
