add_subdirectory(flags)
add_subdirectory(amvgpud)
add_subdirectory(kubectl_amvgpu)
