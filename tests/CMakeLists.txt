add_subdirectory(clients)
add_subdirectory(fuzz)
add_subdirectory(kernel)
add_subdirectory(probe)
add_subdirectory(unit)

# Only what scripts/demo needs, which spares a newcomer the wait for the unit tests and benchmarks.
if(TARGET probe AND TARGET tenant)
  add_custom_target(demo_programs)
  add_dependencies(demo_programs product probe tenant build_kfd_client_static build_kfd_client_musl)
endif()
