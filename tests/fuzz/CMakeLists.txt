# With AMVGPU_FUZZ, libFuzzer drives the targets. Otherwise `replay` runs one input.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(fuzzer|replay)\\.cc$")
add_library(fuzz_targets STATIC ${sources})
target_link_libraries(fuzz_targets PUBLIC
  amvgpu_cli amvgpu_coordinator amvgpu_daemon amvgpu_daemon_flags amvgpu_hook_core)
amvgpu_compile_by_folder(fuzz_targets)
target_compile_options(fuzz_targets PRIVATE -O0)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_executable(replay replay.cc)
target_link_libraries(replay PRIVATE fuzz_targets)

add_library(fuzzer_entry OBJECT fuzzer.cc)
target_link_libraries(fuzzer_entry PUBLIC fuzz_targets)
if(AMVGPU_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry -fsanitize=fuzzer)
endif()
