# What all of our own code is compiled with. Includes are written from the project's root.
add_library(amvgpu_settings INTERFACE)
target_include_directories(amvgpu_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(amvgpu_settings INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>
  # g++ 12 warns falsely about std::string and std::optional once it optimises.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
  # g++ 13 and 14 take any lookup by a temporary key for a reference to that key.
  $<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>>:-Wno-dangling-reference>)

# Compiles the target's sources as one unit. Most of a file's time goes to the headers and templates
# that all files use, so this is several times as fast, and so is clang-tidy. A name in an unnamed
# namespace must therefore be unique within its target.
function(amvgpu_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The same with a unit for each folder, for tests, which repeat their helpers' names.
function(amvgpu_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

# Only for the demo's build, because ccache and clang-tidy do not work with precompiled headers.
if(CMAKE_BUILD_TYPE STREQUAL Demo)
  file(GENERATE OUTPUT empty.cc CONTENT "")
  add_library(amvgpu_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(amvgpu_headers PRIVATE amvgpu_settings Boost::json fmt::fmt)
  target_precompile_headers(amvgpu_headers PRIVATE
    <algorithm> <deque> <functional> <future> <map> <random> <set> <variant>
    <absl/container/flat_hash_map.h> base/clock.h base/collections.h base/json.h base/mutex.h base/text.h)
endif()

# amvgpu_library(NAME [PUBLIC ...] [PRIVATE ...]): the current folder, less main.cc, as amvgpu_NAME.
function(amvgpu_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(amvgpu_${name} STATIC ${sources})
  target_link_libraries(amvgpu_${name} PUBLIC amvgpu_settings ${ARGN})
  amvgpu_compile_as_one(amvgpu_${name})
  if(TARGET amvgpu_headers)
    target_precompile_headers(amvgpu_${name} REUSE_FROM amvgpu_headers)
  endif()
endfunction()

# For code that waits far more than it computes. It is then smaller in every node's memory, and
# quicker to compile.
function(amvgpu_optimise_for_size)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  if(CMAKE_CXX_FLAGS_${type} MATCHES "-O[23]")
    foreach(name ${ARGN})
      target_compile_options(amvgpu_${name} PRIVATE -Os)
    endforeach()
  endif()
endfunction()
