# It is copied into a ROCm image and runs there, so it needs nothing but glibc.
add_executable(amvgpu-probe main.cc hip_trial.cc queue_tracer.cc)
target_link_libraries(amvgpu-probe PRIVATE amvgpu_settings driver_abi ${CMAKE_DL_LIBS})
target_link_options(amvgpu-probe PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
