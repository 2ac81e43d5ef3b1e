# What `make install` and the Debian package hold. amvgpud finds the hooks and its other programs in ../lib.
set(programs amvgpud kubectl-amvgpu amvgpu-sim)
set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(OUTPUT ${share}/man/man1/amvgpud.1.gz
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/shared-files ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${share}
          ${CMAKE_CROSSCOMPILING_EMULATOR}
  DEPENDS ${programs} scripts/shared-files)
add_custom_target(shared_files ALL DEPENDS ${share}/man/man1/amvgpud.1.gz)
add_custom_target(product)
add_dependencies(product shared_files amvgpu-probe)

install(TARGETS ${programs} DESTINATION bin)
install(TARGETS amvgpu amvgpu-cdi-hook amvgpu-coordinator amvgpu-smi-helper amvgpu-supervisor
  DESTINATION lib)
install(TARGETS amvgpu-probe DESTINATION lib/amvgpu)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl_complete-amvgpu DESTINATION bin)
install(DIRECTORY ${share}/man ${share}/bash-completion ${share}/zsh ${share}/fish DESTINATION share)
install(DIRECTORY deploy/helm/amvgpu/ DESTINATION share/amvgpu/chart)
install(DIRECTORY docs examples ${share}/notices DESTINATION share/doc/amvgpu)
install(FILES README.md LICENSE DESTINATION share/doc/amvgpu)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The amvgpu project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Shares AMD GPUs between Kubernetes pods")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The device plugin and its coordinator, the kubectl plugin, the chart and a GPU simulator.")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
include(CPack)
