amvgpu_library(hardware PUBLIC amvgpu_model PRIVATE PkgConfig::libdrm ${CMAKE_DL_LIBS})
