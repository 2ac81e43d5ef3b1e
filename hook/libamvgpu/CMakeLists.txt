# The hook loads into every process of a container, whatever its libc. So it links no library,
# and it is always optimised: dlopen must end in a tail call.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(amvgpu SHARED ${sources})
target_link_libraries(amvgpu PRIVATE amvgpu_settings driver_abi)
target_compile_options(amvgpu PRIVATE
  -O2 -fno-builtin -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector
  -fno-sanitize=all -fvisibility=hidden -U_FORTIFY_SOURCE)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  target_compile_options(amvgpu PRIVATE -mno-outline-atomics)
endif()
target_link_options(amvgpu PRIVATE
  -nostdlib -fno-sanitize=all
  LINKER:--hash-style=both,-z,noexecstack,-z,noseparate-code,--gc-sections
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(amvgpu PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
