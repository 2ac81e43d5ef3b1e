amvgpu_library(daemon
  PUBLIC amvgpu_coordinator amvgpu_hardware amvgpu_health amvgpu_http amvgpu_kube amvgpu_partition
  PRIVATE amvgpu_proto CLI11::CLI11 yaml-cpp)

add_executable(amvgpud main.cc)
target_link_libraries(amvgpud PRIVATE amvgpu_daemon)
add_dependencies(amvgpud amvgpu)
