# What all of our own code is compiled with. Includes are written from the project's root.
add_library(amvgpu_settings INTERFACE)
target_include_directories(amvgpu_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(amvgpu_settings INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  # g++ 12 warns falsely about std::string and std::optional once it optimises.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)

# amvgpu_library(NAME [PUBLIC ...] [PRIVATE ...]): the current folder, less main.cc, as amvgpu_NAME.
function(amvgpu_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(amvgpu_${name} STATIC ${sources})
  target_link_libraries(amvgpu_${name} PUBLIC amvgpu_settings ${ARGN})
endfunction()
