amvgpu_library(daemon_flags
  PUBLIC amvgpu_partition
  PRIVATE amvgpu_flags yaml-cpp::yaml-cpp)

add_executable(amvgpu-coordinator coordinator/main.cc)
target_link_libraries(amvgpu-coordinator PRIVATE amvgpu_daemon_flags amvgpu_coordinator)
set_target_properties(amvgpu-coordinator PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_executable(amvgpud main.cc)
target_link_libraries(amvgpud PRIVATE amvgpu_daemon_flags amvgpu_daemon amvgpu_coordinator)
add_dependencies(amvgpud amvgpu amvgpu-cdi-hook amvgpu-coordinator amvgpu-smi-helper
  amvgpu-supervisor)
