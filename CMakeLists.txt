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
string(COMPARE NOTEQUAL ${CMAKE_SYSTEM_NAME} Linux is_not_linux)
option(AMVGPU_CLI_ONLY "Build only kubectl-amvgpu, which needs nothing of Linux" ${is_not_linux})

include(CTest)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# docs/architecture.md says which folder may use which.
foreach(folder base model api kube http scheduler console cli cmd/flags cmd/kubectl_amvgpu)
  add_subdirectory(${folder})
endforeach()
amvgpu_optimise_for_size(console cli flags cli_flags)
if(AMVGPU_CLI_ONLY)
  return()
endif()

foreach(folder hardware proto partition health coordinator hook/libamvgpu hook/cdi daemon
               supervisor cmd/amvgpud sim probe)
  add_subdirectory(${folder})
endforeach()
amvgpu_optimise_for_size(hardware proto partition health daemon daemon_flags)
include(cmake/packaging.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
