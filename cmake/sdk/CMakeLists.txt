# What makes the installed headers and libraries an SDK that existing build files can use.
include(CMakePackageConfigHelpers)

# Under share/, because Debian's CMake does not search lib64/.
write_basic_package_version_file(hostnpuConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES hostnpuConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/hostnpuConfigVersion.cmake
  DESTINATION share/cmake/hostnpu COMPONENT sdk)
install(FILES set_env.sh DESTINATION . COMPONENT sdk)

# The vendor's adapter wants these folders. A wheel holds no empty ones.
file(CONFIGURE OUTPUT README CONTENT "The vendor's torch_npu checks that this folder exists.\n")
foreach(folder compiler opp)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/README DESTINATION ${folder} COMPONENT sdk)
endforeach()

# The vendor's samples look under runtime/. A wheel holds no symbolic links, so these are copies.
# All state is in the core library, which makes the second libascendcl as good as the first.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/csrc/api/include/acl DESTINATION runtime/include COMPONENT sdk)
add_library(ascendcl_for_samples SHARED $<TARGET_OBJECTS:ascendcl>)
target_link_libraries(ascendcl_for_samples PRIVATE hostnpu_core)
hostnpu_sdk_library(ascendcl_for_samples EXPORTS acl* hostnpu* FOLDER runtime/lib64/stub)
set_target_properties(ascendcl_for_samples PROPERTIES OUTPUT_NAME ascendcl)
