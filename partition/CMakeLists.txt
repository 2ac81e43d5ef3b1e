amvgpu_library(partition PUBLIC amvgpu_model)
