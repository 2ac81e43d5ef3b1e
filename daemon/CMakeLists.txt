amvgpu_library(daemon
  PUBLIC amvgpu_coordinator amvgpu_hardware amvgpu_health amvgpu_http amvgpu_kube
  PRIVATE amvgpu_proto CLI11::CLI11 yaml-cpp)
set_source_files_properties(options/command_line.cc PROPERTIES
  COMPILE_DEFINITIONS AMVGPU_VERSION="${PROJECT_VERSION}")

add_executable(amvgpud main.cc)
target_link_libraries(amvgpud PRIVATE amvgpu_daemon)
add_dependencies(amvgpud amvgpu)
