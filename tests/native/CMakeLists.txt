# One program holds every test. `native_tests WORD` runs those whose name contains WORD.
hostnpu_sources(test_sources .)
add_executable(native_tests ${test_sources})
target_compile_options(native_tests PRIVATE -O1)
target_link_libraries(native_tests PRIVATE hostnpu_core opapi acl_dvpp_op pthread)
add_test(NAME native COMMAND native_tests)
# Some tests start threads in the child of a fork, which ThreadSanitizer refuses by default.
set_tests_properties(native PROPERTIES TIMEOUT 600 ENVIRONMENT TSAN_OPTIONS=die_after_fork=0)
