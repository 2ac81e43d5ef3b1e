# It runs beside each plugin, so it is static: it then keeps only the code that it uses in memory.
# For that it compiles its part of base/ again, without the shared library of fmt.
add_executable(amvgpu-supervisor main.cc relay.cc supervisor.cc ../base/files.cc ../base/log.cc)
target_link_libraries(amvgpu-supervisor
  PRIVATE amvgpu_settings amvgpu_proto fmt::fmt-header-only Threads::Threads)
target_compile_definitions(amvgpu-supervisor PRIVATE SPDLOG_FMT_EXTERNAL)
# The parts of files.cc that it does not use would need more of base/.
target_compile_options(amvgpu-supervisor PRIVATE -ffunction-sections)
target_link_options(amvgpu-supervisor PRIVATE LINKER:--gc-sections)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(amvgpu-supervisor PRIVATE -static)
endif()
amvgpu_compile_as_one(amvgpu-supervisor)
set_target_properties(amvgpu-supervisor PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
