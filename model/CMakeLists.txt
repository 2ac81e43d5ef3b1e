amvgpu_library(model PUBLIC amvgpu_base)
