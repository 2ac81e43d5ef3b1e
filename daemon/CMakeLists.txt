amvgpu_library(daemon
  PUBLIC amvgpu_health amvgpu_http amvgpu_partition
  PRIVATE amvgpu_proto)
