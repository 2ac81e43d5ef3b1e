cmake_minimum_required(VERSION 3.25)

# The chart's version stamps everything.
set(chart_file ${CMAKE_CURRENT_SOURCE_DIR}/deploy/helm/amvgpu/Chart.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${chart_file})
file(STRINGS ${chart_file} version_line REGEX "^version:")
string(REGEX MATCH "[0-9.]+$" version ${version_line})
project(amvgpu VERSION ${version} LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

option(AMVGPU_FUZZ "Build the fuzzer, and let sanitizers into the hook, which then cannot be linked" OFF)

include(CTest)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# From the bottom row up; docs/architecture.md gives the rule.
foreach(folder base model api hardware kube http proto scheduler partition health
               coordinator hook/libamvgpu hook/cdi daemon console cli cmd sim probe)
  add_subdirectory(${folder})
endforeach()
amvgpu_optimise_for_size(hardware proto partition health daemon console cli flags daemon_flags cli_flags)
include(cmake/packaging.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
