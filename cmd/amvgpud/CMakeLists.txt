amvgpu_library(daemon_flags
  PUBLIC amvgpu_coordinator amvgpu_daemon
  PRIVATE amvgpu_flags yaml-cpp)

add_executable(amvgpud main.cc)
target_link_libraries(amvgpud PRIVATE amvgpu_daemon_flags)
add_dependencies(amvgpud amvgpu)
