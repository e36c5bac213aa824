# pybind11 comes from PyTorch's include folder, so that both agree on its internals. No path to
# PyTorch's libraries is kept: the package imports torch first, which loads them.
function(hostnpu_extension name folder)
  hostnpu_sources(sources ${folder})
  Python_add_library(${name} MODULE WITH_SOABI ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN} hostnpu_torch_client torch_python)
  hostnpu_hide_symbols(${name})
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH $ORIGIN/sdk/lib64)
  install(TARGETS ${name} LIBRARY DESTINATION . COMPONENT python)
endfunction()

hostnpu_extension(_C . hostnpu_backend hostnpu_collectives)
hostnpu_extension(_hccl hccl hostnpu_collectives hccl)
hostnpu_extension(_observer observer)
target_sources(_observer PRIVATE observer/frames.c)

# A file of its own, because a mismatch has to be found before an extension is loaded.
set(version_file ${PROJECT_BINARY_DIR}/_torch_version.txt)
file(CONFIGURE OUTPUT ${version_file} CONTENT "${HOSTNPU_TORCH_VERSION}\n")
install(FILES ${version_file} DESTINATION . COMPONENT python)
install(FILES libtorch_npu.ld DESTINATION ../hostnpu_standin/torch_npu/lib RENAME libtorch_npu.so
  COMPONENT python)
