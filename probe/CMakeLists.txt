# It is copied into a ROCm image and runs there, so it needs nothing but glibc.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
add_executable(amvgpu-probe ${sources})
target_link_libraries(amvgpu-probe PRIVATE amvgpu_settings driver_abi ${CMAKE_DL_LIBS})
target_link_options(amvgpu-probe PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
amvgpu_compile_as_one(amvgpu-probe)
set_target_properties(amvgpu-probe PROPERTIES C_STANDARD 11)  # see older_glibc.c
