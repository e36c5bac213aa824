# Runs tools/rows, which writes the operators' headers, entry points and tables. It runs while CMake
# configures, since the rows decide which headers there are. The built SDK needs no Python.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

file(GLOB_RECURSE row_inputs CONFIGURE_DEPENDS csrc/*.toml tools/rows/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${row_inputs} csrc/base/dtype.h csrc/base/format.h csrc/runtime/chip.cpp)
execute_process(COMMAND ${Python_EXECUTABLE} -B -m tools.rows csrc ${HOSTNPU_GENERATED_DIR}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND_ERROR_IS_FATAL ANY)
