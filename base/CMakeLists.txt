amvgpu_library(base
  PUBLIC abseil Boost::json fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog_header_only)  # of which the linker keeps only the little that is used
set_source_files_properties(release.cc PROPERTIES
  COMPILE_DEFINITIONS AMVGPU_VERSION="${PROJECT_VERSION}")
if(AMVGPU_CLI_ONLY)  # only the node needs these, and macOS lacks posix_fallocate
  set_source_files_properties(repairing_files.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()
