// Fuzzes the C API. Whatever it is given, a call must return, report no internal error and change
// nothing but its outputs. With FUZZ_VERBOSE set, each call is printed first.
#include "calls.h"
#include "hostnpu/hostnpu.h"
#include "hostnpu/numerics.h"
#include "support/harness.h"

// The fuzzer follows only the code that is loaded before it starts, and a device loads the kernels.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  using hostnpu::test::ok;
  // Nothing undoes these three, so every input gets them.
  ok(hostnpuStartJournal("/dev/null"));
  ok(hostnpuStartValueLog("/dev/null"));
  ok(hostnpuSetWaitHooks([]() -> void* { return new char; },
                         [](void* token) { delete static_cast<char*>(token); }));
  return aclrtSetDevice(0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hostnpu::test;
  Choices choices({data, size});
  reset_process();
  set_variable("HOSTNPU_MEMORY", "256M");
  set_variable("HOSTNPU_NUMERICS", choices.one_in(4) ? "card" : "exact");
  hostnpuClient quiet{};
  quiet.warn = [](const char*, const hostnpuSourceLine*) {};
  ok(hostnpuSetClient(&quiet));
  // Ranges without threads, so that an input always does the same.
  ok(hostnpuSetParallelFor([](int64_t count, hostnpuRangeBody body, void* context) {
    body(context, count / 2, count);
    body(context, 0, count / 2);
  }));
  (choices.one_in(2) ? call_runtime : call_operator)(choices);
  return 0;
}
