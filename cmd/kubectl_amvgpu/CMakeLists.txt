amvgpu_library(cli_flags PUBLIC amvgpu_cli PRIVATE amvgpu_flags)

add_executable(kubectl-amvgpu main.cc)
target_link_libraries(kubectl-amvgpu PRIVATE amvgpu_cli_flags)
add_custom_command(TARGET kubectl-amvgpu POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink kubectl-amvgpu
          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl_complete-amvgpu)
