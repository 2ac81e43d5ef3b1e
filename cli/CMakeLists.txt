amvgpu_library(cli PUBLIC amvgpu_policy PRIVATE CLI11::CLI11 yaml-cpp)
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_DEFINITIONS AMVGPU_VERSION="${PROJECT_VERSION}")

add_executable(kubectl-amvgpu main.cc)
target_link_libraries(kubectl-amvgpu PRIVATE amvgpu_cli)
