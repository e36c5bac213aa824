find_package(Python REQUIRED COMPONENTS Interpreter Development.Module GLOBAL)

# Asks the installed package. find_package(Torch) would demand the CUDA toolkit of a CUDA wheel.
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env TORCH_DEVICE_BACKEND_AUTOLOAD=0 ${Python_EXECUTABLE} -c
    "import torch; print(torch.__path__[0], torch.__version__, int(torch.compiled_with_cxx11_abi()), sep=';')"
  OUTPUT_VARIABLE torch_facts OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT torch_facts torch_dir torch_version torch_abi)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${torch_dir}/version.py)
set(HOSTNPU_TORCH_VERSION ${torch_version} PARENT_SCOPE)

add_library(hostnpu_libtorch INTERFACE)
target_include_directories(hostnpu_libtorch SYSTEM INTERFACE
  ${torch_dir}/include ${torch_dir}/include/torch/csrc/api/include)
target_compile_definitions(hostnpu_libtorch INTERFACE _GLIBCXX_USE_CXX11_ABI=${torch_abi})
target_link_directories(hostnpu_libtorch INTERFACE ${torch_dir}/lib)
target_link_libraries(hostnpu_libtorch INTERFACE c10 torch_cpu)

function(hostnpu_hide_symbols target)
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# What every module that is built on PyTorch needs of the C API.
hostnpu_sources(client_sources client)
add_library(hostnpu_torch_client STATIC ${client_sources})
target_include_directories(hostnpu_torch_client PUBLIC ${PROJECT_SOURCE_DIR}/csrc)
target_link_libraries(hostnpu_torch_client PUBLIC hostnpu_libtorch ascendcl)

hostnpu_sources(collective_sources collectives)
add_library(hostnpu_collectives STATIC ${collective_sources})
target_link_libraries(hostnpu_collectives PUBLIC hostnpu_torch_client)

# The core loads it by this name, and only where PyTorch is in the process.
hostnpu_sources(program_sources programs ${HOSTNPU_GENERATED_DIR}/torch)
add_library(hostnpu_programs MODULE ${program_sources})
target_link_libraries(hostnpu_programs PRIVATE hostnpu_torch_client)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" torch_minor ${torch_version})
set_target_properties(hostnpu_programs PROPERTIES OUTPUT_NAME hostnpu_torch_${torch_minor})
hostnpu_sdk_library(hostnpu_programs EXPORTS hostnpu_host_module FOLDER libexec)

# An object library, because a linker would drop an archive's unreferenced registrations.
add_library(hostnpu_backend OBJECT)
hostnpu_add_group(hostnpu_backend aclnn aclnn)
hostnpu_add_group(hostnpu_backend device . device distributed)
hostnpu_add_group(hostnpu_backend host host rules tensor)
hostnpu_add_group(hostnpu_backend call_rules ${HOSTNPU_GENERATED_DIR}/backend)
target_link_libraries(hostnpu_backend PUBLIC hostnpu_collectives)
foreach(library nnopbase opapi acl_dvpp_op)
  target_link_libraries(hostnpu_backend PUBLIC $<TARGET_NAME_IF_EXISTS:${library}>)
endforeach()
foreach(target torch_client collectives programs backend)
  hostnpu_hide_symbols(hostnpu_${target})
endforeach()

# Kineto's headers include each other by bare name.
target_include_directories(hostnpu_backend SYSTEM PRIVATE ${torch_dir}/include/kineto)
