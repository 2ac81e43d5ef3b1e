amvgpu_library(base
  PUBLIC absl::status absl::statusor fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog)
