amvgpu_library(policy PUBLIC amvgpu_api)
