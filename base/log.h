// Logging to standard error. spdlog stays behind this header, which every unit can afford.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace amvgpu::log {

enum class Level { kDebug, kInfo, kWarning, kError };

void SetLevel(Level level);
void Write(Level level, std::string_view message);

template <typename... Args>
void Debug(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kDebug, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void Info(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void Warning(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

// Lets a loop report a lasting problem once. Not thread-safe.
class Problem {
 public:
  // Warns if `message` is news, and returns whether it was. An empty message ends the problem.
  bool Report(const std::string& message);

 private:
  std::string last_;
};

}  // namespace amvgpu::log
