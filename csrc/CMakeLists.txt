find_package(Threads REQUIRED)

# Everything below the C API, and so all device state, is one private library. The public
# ones hold only entry points.
add_library(hostnpu_core SHARED)
hostnpu_add_group(hostnpu_core runtime base kernels runtime runtime/race)
hostnpu_add_group(hostnpu_core ops ops api/objects ${HOSTNPU_GENERATED_DIR}/ops)
target_include_directories(hostnpu_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${HOSTNPU_GENERATED_DIR})
target_link_libraries(hostnpu_core PRIVATE hostnpu_headers Threads::Threads ${CMAKE_DL_LIBS})
# Its exit handler and its threads must outlive a dlclose.
target_link_options(hostnpu_core PRIVATE LINKER:-z,nodelete)
hostnpu_sdk_library(hostnpu_core EXPORTS *hostnpu*)

add_subdirectory(kernels)
add_subdirectory(api)
if(HOSTNPU_TORCH)
  add_subdirectory(torch)
  add_subdirectory(python)
endif()
