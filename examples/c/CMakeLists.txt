# cmake -S examples/c -B build/examples -DCMAKE_PREFIX_PATH="$(python -m hostnpu prefix)"
cmake_minimum_required(VERSION 3.16)
project(hostnpu_examples C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 11)
find_package(hostnpu REQUIRED)

foreach(source cast.c fill_scalar.c mul.cpp sign_bits_unpack.c transformer_block.cpp)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hostnpu::opapi)
endforeach()

add_executable(to_dtype to_dtype.c)
target_link_libraries(to_dtype PRIVATE hostnpu::acl_dvpp_op)
