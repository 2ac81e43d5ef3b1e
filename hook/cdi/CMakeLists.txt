# The container runtime runs it on the node, whatever its libc, so it is static. amvgpud finds it
# beside libamvgpu.so.
add_executable(amvgpu-cdi-hook main.cc container_cap.cc)
target_link_libraries(amvgpu-cdi-hook PRIVATE amvgpu_settings)
target_compile_options(amvgpu-cdi-hook PRIVATE -fno-sanitize=all)
target_link_options(amvgpu-cdi-hook PRIVATE -static -s -fno-sanitize=all LINKER:--gc-sections)
set_target_properties(amvgpu-cdi-hook PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
