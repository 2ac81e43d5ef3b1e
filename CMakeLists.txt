cmake_minimum_required(VERSION 3.25)
project(amvgpu VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(CTest)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# From the bottom row up; docs/architecture.md gives the rule.
foreach(folder base model policy hardware kube http proto partition health
               coordinator hook/libamvgpu daemon cli sim)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
