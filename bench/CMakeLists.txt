add_executable(policy_bench policy_bench.cc)
target_link_libraries(policy_bench PRIVATE amvgpu_scheduler)
set_target_properties(policy_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(packing_bench packing_bench.cc packing_week.cc)
target_link_libraries(packing_bench PRIVATE amvgpu_console)
set_target_properties(packing_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

if(NOT TARGET hip_runtime)
  return()
endif()

add_executable(hook_bench hook_bench.cc)
target_link_libraries(hook_bench PRIVATE amvgpu_settings driver_abi hip_runtime)
set_target_properties(hook_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
