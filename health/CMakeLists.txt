amvgpu_library(health PUBLIC amvgpu_hardware PRIVATE amvgpu_proto)
