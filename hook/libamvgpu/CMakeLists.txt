# The hook loads into every process of a container, whatever its libc. So it links no library,
# and it is always optimised: dlopen must end in a tail call.
#
# What runs at each allocation is marked [[gnu::hot]], which puts it on the same few pages.
#
# The core is all but what stands in for libc, so that unit tests can link it.
file(GLOB libc_stand_ins CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  exports/*.cc system/builtins.cc)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(REMOVE_ITEM sources ${libc_stand_ins})
add_library(amvgpu_hook_core STATIC ${sources})
add_library(amvgpu SHARED ${libc_stand_ins})
target_link_libraries(amvgpu PRIVATE amvgpu_hook_core)

foreach(target amvgpu amvgpu_hook_core)
  target_link_libraries(${target} PRIVATE amvgpu_settings driver_abi)
  target_compile_options(${target} PRIVATE
    -O2 -fPIC -fno-builtin -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector
    -fvisibility=hidden -U_FORTIFY_SOURCE $<$<NOT:$<BOOL:${AMVGPU_FUZZ}>>:-fno-sanitize=all>
    $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-mno-outline-atomics>)
endforeach()

# Without RELRO all writable data fits one page, which saves each process a fault and a system call.
# It would guard next to nothing: the hook finds libc's functions at run time, and stores them.
target_link_options(amvgpu PRIVATE
  -nostdlib -fno-sanitize=all
  LINKER:--hash-style=both,-z,noexecstack,-z,noseparate-code,-z,norelro,--gc-sections
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(amvgpu PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
