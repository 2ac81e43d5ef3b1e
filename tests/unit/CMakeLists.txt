find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE
  amvgpu_cli amvgpu_coordinator amvgpu_daemon amvgpu_daemon_flags amvgpu_hook_core
  GTest::gmock_main rapidcheck)
amvgpu_compile_by_folder(unit_tests)
target_compile_options(unit_tests PRIVATE -O0)  # halves the time to compile them
target_compile_definitions(unit_tests PRIVATE VECTORS_DIR="${PROJECT_SOURCE_DIR}/tests/vectors")
set_target_properties(unit_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=20261225 max_success=300")
