amvgpu_library(health PUBLIC amvgpu_api amvgpu_hardware PRIVATE amvgpu_proto)
