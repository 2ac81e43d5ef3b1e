amvgpu_library(health PUBLIC amvgpu_model)
