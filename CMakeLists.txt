cmake_minimum_required(VERSION 3.24)
project(hostnpu VERSION 0.1.0 LANGUAGES C CXX)

option(HOSTNPU_TORCH "Build the PyTorch backend and its Python extension" OFF)
option(HOSTNPU_TESTS "Build the native tests" OFF)
set(HOSTNPU_KERNEL_LEVELS "" CACHE STRING "ISAs: some of baseline;avx2;avx512. Empty for all")
set(HOSTNPU_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")
set(HOSTNPU_FALLBACK_PREFIX "" CACHE PATH "Searched for Eigen after the system's folders")
list(APPEND CMAKE_SYSTEM_PREFIX_PATH ${HOSTNPU_FALLBACK_PREFIX})

if(HOSTNPU_SANITIZE)
  set(CMAKE_BUILD_TYPE Debug)
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fno-plt")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of a file's time goes to headers, so each folder is compiled as one file. Names that are
# private to a file must therefore differ within its folder. `make lint` checks files one by one.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-Wall -Wextra -fno-semantic-interposition)
# GCC clears a struct with `rep stos`, which takes longer to start than a call of memset takes in all.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES x86_64)
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -mstringop-strategy=libcall")
endif()

# The build tree holds the SDK in its installed layout, so tests use it in place.
set(HOSTNPU_SDK_DIR ${PROJECT_BINARY_DIR}/sdk)
set(HOSTNPU_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

include(cmake/libraries.cmake)
include(cmake/rows.cmake)
include(cmake/sanitizers.cmake)

add_subdirectory(csrc)
add_subdirectory(cmake/sdk)
if(HOSTNPU_TESTS)
  enable_testing()
  add_subdirectory(tests/native)
  add_subdirectory(tests/fuzz)
endif()
