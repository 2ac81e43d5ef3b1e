set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_library(amvgpu_proto STATIC)
foreach(name device_plugin pod_resources exporter plugin_registration dra dra_health cri)
  set(stem ${generated}/proto/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}
            --cpp_out=${generated} --grpc_out=${generated}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
    DEPENDS ${name}.proto)
  target_sources(amvgpu_proto PRIVATE ${stem}.pb.cc ${stem}.grpc.pb.cc)
endforeach()
target_include_directories(amvgpu_proto SYSTEM PUBLIC ${generated})
target_link_libraries(amvgpu_proto PUBLIC grpc_on_sockets)
