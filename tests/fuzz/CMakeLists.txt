# Only `make fuzz` builds these. They are declared in other builds too, for the linter's sake.
foreach(target api settings)
  add_executable(fuzz_${target})
  target_link_libraries(fuzz_${target} PRIVATE test_support)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  if(NOT HOSTNPU_SANITIZE MATCHES fuzzer)
    set_target_properties(fuzz_${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
target_sources(fuzz_api PRIVATE api.cpp operator_calls.cpp program.cpp
  client_calls.cpp collective_calls.cpp graph_calls.cpp object_calls.cpp runtime_calls.cpp)
target_link_libraries(fuzz_api PRIVATE acl_op_compiler hccl)
target_sources(fuzz_settings PRIVATE settings.cpp)
