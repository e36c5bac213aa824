# The sources of one folder, as a list that follows added and removed files.
function(hostnpu_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Compiles the sources of some folders as one file of a target that has several such groups.
function(hostnpu_add_group target group)
  hostnpu_sources(sources ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Puts a library into the SDK's lib64, or its FOLDER, exporting only the symbols that match the
# EXPORTS patterns.
function(hostnpu_sdk_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FOLDER EXPORTS)
  set(folder lib64)
  set(rpath $ORIGIN)
  if(arg_FOLDER)
    set(folder ${arg_FOLDER})
    file(RELATIVE_PATH to_lib64 /${folder} /lib64)
    string(APPEND rpath /${to_lib64})
  endif()
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${arg_EXPORTS}; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES
    LINK_DEPENDS ${script}
    LIBRARY_OUTPUT_DIRECTORY ${HOSTNPU_SDK_DIR}/${folder}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH ${rpath})
  install(TARGETS ${target} LIBRARY DESTINATION ${folder} COMPONENT sdk)
endfunction()
