# Small C programs that meet the hook as unusual workloads do. They need `scripts/setup test rocm`.
set(tools ${PROJECT_SOURCE_DIR}/build/tools)
set(old_glibc ${tools}/glibc-2.17/x86_64-conda-linux-gnu/sysroot)
file(GLOB installed CONFIGURE_DEPENDS ${tools}/hip/.contents ${tools}/glibc-2.17/.contents)
list(LENGTH installed installed_count)
if(installed_count LESS 2)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
add_compile_options(-Wall -Wextra)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)

add_executable(kfd_client kfd_client.c)
add_executable(tenant tenant.c)
target_link_libraries(tenant PRIVATE driver_abi)
add_executable(forker forker.c)
target_link_libraries(forker PRIVATE Threads::Threads)
add_executable(loader loader.c)
set_target_properties(loader PROPERTIES BUILD_RPATH ${tools}/hip/lib)
add_library(plug_in MODULE plug_in.c)
target_link_libraries(plug_in PRIVATE ${tools}/hip/lib/libamdhip64.so)
add_library(other_preload MODULE other_preload.c)

# kfd_client_with(NAME COMPILER ARGUMENT...): the same client on another libc.
function(kfd_client_with name)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kfd_client_${name})
  add_custom_command(OUTPUT ${program} DEPENDS kfd_client.c kfd.h
    COMMAND ${ARGN} -std=gnu11 -I${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/kfd_client.c -o ${program})
  add_custom_target(build_kfd_client_${name} ALL DEPENDS ${program})
endfunction()

kfd_client_with(static ${CMAKE_C_COMPILER} -static)
kfd_client_with(asan ${CMAKE_C_COMPILER} -fsanitize=address)
kfd_client_with(musl musl-gcc)
kfd_client_with(glibc_2_17 ${CMAKE_C_COMPILER} --sysroot=${old_glibc}
  -B${old_glibc}/usr/lib64 -L${old_glibc}/usr/lib64
  -Wl,-rpath,${old_glibc}/lib64,--dynamic-linker,${old_glibc}/lib64/ld-linux-x86-64.so.2)
