amvgpu_library(api PUBLIC amvgpu_model)
