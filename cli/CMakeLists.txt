amvgpu_library(cli PUBLIC amvgpu_console PRIVATE yaml-cpp::yaml-cpp)
