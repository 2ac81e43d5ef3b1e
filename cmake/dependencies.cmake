# scripts/setup installs all of these.
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_extra libevent_core libevent_openssl libevent_pthreads)

add_library(abseil INTERFACE)
if(AMVGPU_CLI_ONLY)
  find_package(absl CONFIG REQUIRED)
  foreach(name btree cleanup cord flat_hash_map flat_hash_set statusor strings time)
    target_link_libraries(abseil INTERFACE absl::${name})
  endforeach()
  return()
endif()

find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

# Static, and gRPC without TLS or xDS, which Unix sockets do not need. As some fifty shared libraries
# they would take a third of the plugin's memory. scripts/shared-files has their notices.
find_library(ABSEIL_ARCHIVE libabsl_base.a REQUIRED)
cmake_path(GET ABSEIL_ARCHIVE PARENT_PATH archives)
file(GLOB abseil_archives ${archives}/libabsl_*.a)
list(JOIN abseil_archives , abseil_group)
set(grpc_group grpc++_unsecure grpc_unsecure gpr upb address_sorting cares protobuf-lite)
list(TRANSFORM grpc_group REPLACE ".+" "${archives}/lib\\0.a")
list(JOIN grpc_group , grpc_group)
# The archives of each group need each other, which GNU ld must be told.
target_link_libraries(abseil INTERFACE "$<LINK_GROUP:RESCAN,${abseil_group}>")
add_library(grpc_on_sockets INTERFACE)
target_link_libraries(grpc_on_sockets INTERFACE "$<LINK_GROUP:RESCAN,${grpc_group}>" abseil z)

pkg_check_modules(libdrm REQUIRED IMPORTED_TARGET libdrm libdrm_amdgpu)
pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)

# The kernel's KFD and DRM definitions, headers only. <linux/kfd_ioctl.h> includes <drm/drm.h>,
# which distributions install as <libdrm/drm.h>.
set(driver_abi_dir ${PROJECT_BINARY_DIR}/driver-abi)
file(MAKE_DIRECTORY ${driver_abi_dir})
find_path(DRM_HEADER_DIR amdgpu_drm.h HINTS ${libdrm_INCLUDE_DIRS} REQUIRED)
file(CREATE_LINK ${DRM_HEADER_DIR} ${driver_abi_dir}/drm SYMBOLIC)
add_library(driver_abi INTERFACE)
target_include_directories(driver_abi SYSTEM INTERFACE ${driver_abi_dir})
