cmake_minimum_required(VERSION 3.20)
project(stagecrew_example LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# The protos are all that a game server takes from Stagecrew, and it needs only three of their packages.
get_filename_component(PROTO_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/../../proto" ABSOLUTE)
file(GLOB PROTOS CONFIGURE_DEPENDS
  "${PROTO_ROOT}/stagecrew/content/v1/*.proto"
  "${PROTO_ROOT}/stagecrew/session/v1/*.proto"
  "${PROTO_ROOT}/stagecrew/relay/v1/*.proto")

foreach(proto IN LISTS PROTOS)
  file(RELATIVE_PATH stem "${PROTO_ROOT}" "${proto}")
  string(REGEX REPLACE "\\.proto$" "" stem "${CMAKE_CURRENT_BINARY_DIR}/${stem}")
  list(APPEND GENERATED "${stem}.pb.cc" "${stem}.pb.h")
  if(stem MATCHES "_service$")
    list(APPEND GENERATED "${stem}.grpc.pb.cc" "${stem}.grpc.pb.h")
  endif()
endforeach()

add_custom_command(
  OUTPUT ${GENERATED}
  COMMAND protobuf::protoc -I "${PROTO_ROOT}" --cpp_out=. --grpc_out=. "--plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}" ${PROTOS}
  DEPENDS ${PROTOS}
  VERBATIM)

add_executable(server main.cc authority.cc connection.cc publisher.cc ${GENERATED})
target_include_directories(server SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(server PRIVATE protobuf::libprotobuf PkgConfig::GRPC)
target_precompile_headers(server PRIVATE <google/protobuf/message.h> <google/protobuf/map_field_inl.h> <grpcpp/grpcpp.h>)
set_source_files_properties(main.cc authority.cc connection.cc publisher.cc PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra")
