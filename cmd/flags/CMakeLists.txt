amvgpu_library(flags PUBLIC amvgpu_base CLI11::CLI11)
