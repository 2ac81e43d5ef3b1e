# `scripts/setup rocm` installs HIP. Without it, the product and the unit tests still build.
set(hip ${PROJECT_SOURCE_DIR}/build/tools/hip)
file(GLOB hip_library CONFIGURE_DEPENDS ${hip}/lib/libamdhip64.so)
if(NOT hip_library)
  return()
endif()

add_library(hip_runtime INTERFACE)
target_link_libraries(hip_runtime INTERFACE ${hip_library})
target_link_options(hip_runtime INTERFACE LINKER:--allow-shlib-undefined)

add_executable(probe main.cc hip_steps.cc below_hip_steps.cc)
# After the system's headers: the prefix holds other versions of many of them.
target_compile_options(probe PRIVATE -idirafter${hip}/include)
target_include_directories(probe SYSTEM PRIVATE ${DRM_HEADER_DIR})
target_link_libraries(probe PRIVATE amvgpu_settings Threads::Threads hip_runtime
  ${hip}/lib/libhsa-runtime64.so ${hip}/lib/libdrm_amdgpu.so)
set_target_properties(probe PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin
  BUILD_RPATH /opt/rocm/lib)  # where the hip-probe image has them
