amvgpu_library(base
  PUBLIC abseil Boost::json fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog_header_only)  # of which the linker keeps only the little that is used
set_source_files_properties(release.cc PROPERTIES
  COMPILE_DEFINITIONS AMVGPU_VERSION="${PROJECT_VERSION}")
