amvgpu_library(console
  PUBLIC amvgpu_scheduler amvgpu_kube amvgpu_http
  PRIVATE yaml-cpp::yaml-cpp OpenSSL::Crypto)

# The dashboard's page, which assets.cc embeds. scripts/setup installs its packages.
set(web ${CMAKE_CURRENT_SOURCE_DIR}/dashboard/web)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/web)
set(assets app.js app.css index.html icon.svg)
list(TRANSFORM assets REPLACE ".+" "${bundle}/\\0.inc" OUTPUT_VARIABLE bundled)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(OUTPUT ${bundled}
  COMMAND ${web}/node_modules/.bin/esbuild ${web}/src/app.tsx --bundle --minify --log-level=warning
          --outdir=${bundle}
  COMMAND ${CMAKE_COMMAND} -E copy ${web}/index.html ${web}/icon.svg ${bundle}
  COMMAND ${CMAKE_COMMAND} -D FOLDER=${bundle} -D "NAMES=${assets}"
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${web_sources} ${web}/index.html ${web}/icon.svg ${web}/package-lock.json
  VERBATIM)
set_source_files_properties(dashboard/assets.cc PROPERTIES
  OBJECT_DEPENDS "${bundled}" INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
