add_subdirectory(probe)
add_subdirectory(unit)
