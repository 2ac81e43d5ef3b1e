amvgpu_library(console
  PUBLIC amvgpu_scheduler amvgpu_kube amvgpu_http amvgpu_partition
  PRIVATE yaml-cpp OpenSSL::Crypto)

# The dashboard's page, which assets.cc embeds. scripts/setup installs its packages.
set(web ${CMAKE_CURRENT_SOURCE_DIR}/dashboard/web)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/web)
set(bundled ${bundle}/app.js ${bundle}/app.css ${bundle}/index.html ${bundle}/icon.svg)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(OUTPUT ${bundled}
  COMMAND ${web}/node_modules/.bin/esbuild ${web}/src/app.tsx --bundle --minify --log-level=warning
          --outdir=${bundle}
  COMMAND ${CMAKE_COMMAND} -E copy ${web}/index.html ${web}/icon.svg ${bundle}
  COMMAND ${CMAKE_COMMAND} -E touch ${bundled}
  DEPENDS ${web_sources} ${web}/index.html ${web}/icon.svg ${web}/package-lock.json)
# ccache cannot see what the assembler reads. It leaves a unit alone that says .incbin.
set_source_files_properties(dashboard/assets.cc PROPERTIES
  OBJECT_DEPENDS "${bundled}" COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})
