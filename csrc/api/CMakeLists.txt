# The C headers alone: all that a client of the API, the PyTorch backend included, may see.
add_library(hostnpu_headers INTERFACE)
target_include_directories(hostnpu_headers INTERFACE include ${HOSTNPU_GENERATED_DIR}/include)
install(DIRECTORY include/ ${HOSTNPU_GENERATED_DIR}/include/ DESTINATION include COMPONENT sdk)

function(hostnpu_api_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;NEEDS")
  add_library(${target} SHARED ${arg_SOURCES})
  target_link_libraries(${target} PUBLIC hostnpu_headers ${arg_NEEDS} PRIVATE hostnpu_core)
  hostnpu_sdk_library(${target} EXPORTS acl* hostnpu* Hccl* Msprof* rt*)
endfunction()

hostnpu_sources(runtime_entry_points ascendcl)
hostnpu_api_library(ascendcl SOURCES ${runtime_entry_points})

add_executable(npu-smi programs/npu_smi.cpp)
target_link_libraries(npu-smi PRIVATE ascendcl)
set_target_properties(npu-smi PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${HOSTNPU_SDK_DIR}/bin
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH $ORIGIN/../lib64)
install(TARGETS npu-smi RUNTIME DESTINATION bin COMPONENT sdk)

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

# Clients look the runtime's functions up through the handles of these two, as above.
hostnpu_sources(compiler_entry_points acl_op_compiler)
hostnpu_api_library(acl_op_compiler SOURCES ${compiler_entry_points} NEEDS ascendcl)
hostnpu_sources(collective_entry_points hccl)
hostnpu_api_library(hccl SOURCES ${collective_entry_points} NEEDS ascendcl)
foreach(library acl_op_compiler hccl)
  target_link_options(${library} PRIVATE LINKER:--no-as-needed)
endforeach()

# The rest are only for the vendor's adapter.
hostnpu_sources(adapter_entry_points adapter)
hostnpu_api_library(ge_runner SOURCES ${adapter_entry_points})
hostnpu_sources(renamed_entry_points opapi_adapter)
hostnpu_api_library(opapi_adapter SOURCES ${renamed_entry_points} NEEDS opapi)
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
foreach(library graph acl_tdt_channel hcomm)
  hostnpu_api_library(${library} SOURCES ${CMAKE_CURRENT_BINARY_DIR}/empty.c NEEDS hccl)
endforeach()
# It looks HcclGroupStart up here.
target_link_options(hcomm PRIVATE LINKER:--no-as-needed)
