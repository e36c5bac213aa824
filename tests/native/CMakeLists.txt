# What the tests share with the fuzzers.
hostnpu_sources(support_sources support)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_options(test_support PUBLIC -O1)
target_link_libraries(test_support PUBLIC hostnpu_core opapi acl_dvpp_op pthread)
if(HOSTNPU_SANITIZE MATCHES fuzzer)
  # Only the library's coverage should steer a fuzzer.
  target_compile_options(test_support PUBLIC -fno-sanitize=fuzzer-no-link)
endif()

hostnpu_sources(test_sources .)
add_executable(native_tests ${test_sources})
target_link_libraries(native_tests PRIVATE test_support)

# The footprint tests measure or cap the process's memory, which a sanitizer or an emulator manages.
if(HOSTNPU_SANITIZE MATCHES "address|thread" OR CMAKE_CROSSCOMPILING)
  set(selection -footprint_)
endif()
if(CMAKE_CROSSCOMPILING)
  # qemu ignores MADV_RANDOM, by which the runtime keeps a watched page apart from its neighbours.
  list(APPEND selection -pinned_memory_beside_a_transfer)
  # qemu 7 aborts when the child of a process with threads starts one, so this test runs alone.
  list(APPEND selection -fork_then_exit)
  add_test(NAME native_exit COMMAND native_tests fork_then_exit)
endif()
add_test(NAME native COMMAND native_tests ${selection})
# Some tests start threads in the child of a fork, which ThreadSanitizer refuses by default.
set_tests_properties(native PROPERTIES TIMEOUT 1200
  ENVIRONMENT "TSAN_OPTIONS=die_after_fork=0:halt_on_error=1;UBSAN_OPTIONS=print_stacktrace=1")
