amvgpu_library(hardware PUBLIC amvgpu_model PRIVATE PkgConfig::libdrm)

# A program of its own, so that it loads none of amvgpud's libraries.
add_executable(amvgpu-smi-helper smi/main.cc)
target_link_libraries(amvgpu-smi-helper PRIVATE amvgpu_base ${CMAKE_DL_LIBS})
set_target_properties(amvgpu-smi-helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
