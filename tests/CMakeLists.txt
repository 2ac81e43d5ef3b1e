add_subdirectory(clients)
add_subdirectory(probe)
add_subdirectory(unit)
