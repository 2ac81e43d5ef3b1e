add_subdirectory(clients)
add_subdirectory(fuzz)
add_subdirectory(probe)
add_subdirectory(unit)
