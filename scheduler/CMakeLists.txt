amvgpu_library(scheduler PUBLIC amvgpu_api)
