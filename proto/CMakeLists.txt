set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_library(amvgpu_proto STATIC)
foreach(name device_plugin pod_resources exporter plugin_registration dra dra_health cri)
  set(stem ${generated}/proto/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND ${PROTOC} --proto_path=${PROJECT_SOURCE_DIR}
            --cpp_out=lite:${generated} --grpc_out=${generated}
            --plugin=protoc-gen-grpc=${GRPC_PLUGIN}
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
    DEPENDS ${name}.proto)
  target_sources(amvgpu_proto PRIVATE ${stem}.pb.cc ${stem}.grpc.pb.cc)
endforeach()
target_include_directories(amvgpu_proto SYSTEM PUBLIC ${generated})
target_link_libraries(amvgpu_proto PUBLIC grpc_on_sockets)
# The lite runtime has no reflection, which nothing here uses and each plugin would hold in memory.
target_compile_definitions(amvgpu_proto PUBLIC GRPC_USE_PROTO_LITE)
amvgpu_compile_as_one(amvgpu_proto)
