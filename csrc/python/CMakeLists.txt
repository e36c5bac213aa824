# pybind11 comes from PyTorch's include folder, so that both agree on its internals.
hostnpu_sources(binding_sources .)
Python_add_library(_C MODULE WITH_SOABI ${binding_sources} frames.c)
target_link_libraries(_C PRIVATE hostnpu_backend torch_python)

# No path to PyTorch's libraries is kept: the package imports torch first, which loads them.
set_target_properties(_C PROPERTIES
  C_VISIBILITY_PRESET hidden
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH $ORIGIN/sdk/lib64)

# A file of its own, because a mismatch has to be found before the extension is loaded.
set(version_file ${PROJECT_BINARY_DIR}/_torch_version.txt)
file(CONFIGURE OUTPUT ${version_file} CONTENT "${HOSTNPU_TORCH_VERSION}\n")

install(TARGETS _C LIBRARY DESTINATION . COMPONENT python)
install(FILES ${version_file} DESTINATION . COMPONENT python)
