#include "hook/libamvgpu/system/log.h"

#include <sys/uio.h>
#include <unistd.h>

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

void Log(Level level, const Text& message) {
  const char* const setting = EnvironmentVariable("LIBHIP_LOG_LEVEL");
  std::uint64_t shown = 0;
  if (setting == nullptr || !ParseNumber(setting, shown) || shown == 0) {
    shown = static_cast<int>(Level::kWarning);
  }
  if (static_cast<std::uint64_t>(level) > shown) return;
  const auto part = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const iovec line[] = {part("amvgpu: "), part(message.view()), part("\n")};
  Syscall(SYS_writev, STDERR_FILENO, line, 3);
}

}  // namespace amvgpu::hook
