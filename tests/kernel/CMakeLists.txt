# It takes one source of the daemon rather than the library, so the virtual machine needs no gRPC.
# The linker drops that source's planning, which calls into the rest.
add_executable(dmem_writer dmem_writer.cc ${PROJECT_SOURCE_DIR}/daemon/enforcement/dmem.cc)
target_compile_options(dmem_writer PRIVATE -ffunction-sections)
target_link_options(dmem_writer PRIVATE LINKER:--gc-sections)
target_link_libraries(dmem_writer PRIVATE amvgpu_settings amvgpu_base)
set_target_properties(dmem_writer PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
