# The C headers alone: all that a client of the API, the PyTorch backend included, may see.
add_library(hostnpu_headers INTERFACE)
target_include_directories(hostnpu_headers INTERFACE include ${HOSTNPU_GENERATED_DIR}/include)
install(DIRECTORY include/ ${HOSTNPU_GENERATED_DIR}/include/ DESTINATION include COMPONENT sdk)

function(hostnpu_api_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;NEEDS")
  add_library(${target} SHARED ${arg_SOURCES})
  target_link_libraries(${target} PUBLIC hostnpu_headers ${arg_NEEDS} PRIVATE hostnpu_core)
  hostnpu_sdk_library(${target} EXPORTS acl* hostnpu*)
endfunction()

hostnpu_sources(runtime_entry_points ascendcl)
hostnpu_api_library(ascendcl SOURCES ${runtime_entry_points})

hostnpu_sources(object_entry_points nnopbase)
hostnpu_api_library(nnopbase SOURCES ${object_entry_points} NEEDS ascendcl)

# Clients look the object API up through this library's handle, so it must depend on libnnopbase
# although it calls nothing there.
hostnpu_sources(table_entry_points opapi)
hostnpu_api_library(opapi
  SOURCES ${table_entry_points} ${HOSTNPU_GENERATED_DIR}/api/opapi.cpp NEEDS nnopbase)
target_link_options(opapi PRIVATE LINKER:--no-as-needed)

hostnpu_sources(image_entry_points acl_dvpp_op)
hostnpu_api_library(acl_dvpp_op
  SOURCES ${image_entry_points} ${HOSTNPU_GENERATED_DIR}/api/acl_dvpp_op.cpp NEEDS nnopbase)
