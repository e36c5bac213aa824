#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>

#include "hostnpu/numerics.h"
#include "runtime/limits.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

constexpr int kInvalid = ACL_ERROR_INVALID_PARAM;
constexpr int kUnknown = ACL_ERROR_RT_PARAM_INVALID;

TEST(a_thread_without_a_device_uses_the_default_of_the_file) {
  const auto path = std::filesystem::temp_directory_path() / concat("acl_", getpid(), ".json");
  const auto init_with = [&](const char* device) {
    std::ofstream(path) << R"({"dump": {}, "defaultDevice": {"default_device": )" << device << "}}";
    const aclError status = aclInit(path.c_str());
    std::filesystem::remove(path);
    return status;
  };
  refused(init_with(R"("first")"), kInvalid, "default_device");
  ok(init_with(R"("1")"));
  int32_t device = -1;
  ok(aclrtGetDevice(&device));
  expect_equal(device, 1);
  ok(aclrtSynchronizeDevice());
}

TEST(init_counts_references_and_may_follow_finalisation) {
  ok(aclInit(nullptr));
  refused(aclInit("ignored.json"), ACL_ERROR_REPEAT_INITIALIZE);
  open_device();
  char* const memory = device_memory(8);
  aclrtStream stream = new_stream();
  uint64_t left = 9;
  ok(aclFinalizeReference(&left));
  expect_equal(left, 1);
  upload(memory, "alive");
  ok(aclFinalizeReference(nullptr));
  refused(aclFinalize(), ACL_ERROR_REPEAT_FINALIZE);

  ok(aclInit(nullptr));
  refused(aclrtSynchronizeDevice(), ACL_ERROR_RT_CONTEXT_NULL);
  open_device();
  new_stream();
  refused(aclrtSynchronizeStream(stream), kUnknown);
  refused(aclrtFree(memory), kUnknown);
}

TEST(calls_before_a_device_is_set_are_refused) {
  void* object = nullptr;
  int32_t device = 0;
  size_t bytes = 0;
  refused(aclrtGetDevice(&device), ACL_ERROR_RT_CONTEXT_NULL, "aclrtSetDevice");
  refused(aclrtMalloc(&object, 8, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_CONTEXT_NULL);
  refused(aclrtCreateStream(&object), ACL_ERROR_RT_CONTEXT_NULL);
  refused(aclrtCreateEvent(&object), ACL_ERROR_RT_CONTEXT_NULL);
  refused(aclrtSynchronizeStream(nullptr), ACL_ERROR_RT_CONTEXT_NULL);
  refused(aclrtGetMemInfo(ACL_HBM_MEM, &bytes, &bytes), ACL_ERROR_RT_CONTEXT_NULL);
  expect(object == nullptr);
}

TEST(null_results_and_bad_enums_are_refused) {
  open_device();
  void* object = nullptr;
  size_t bytes = 0;
  int64_t value = 0;
  char* const memory = device_memory(8);
  aclrtEvent event = recorded_event(nullptr);
  const auto nothing = [](void*) {};
  for (const auto& call : std::vector<std::function<aclError()>>{
           [&] { return aclrtGetDeviceCount(nullptr); },
           [&] { return aclrtGetDevice(nullptr); },
           [&] { return aclrtGetVersion(nullptr, nullptr, nullptr); },
           [&] { return aclrtCreateContext(nullptr, 0); },
           [&] { return aclrtSetCurrentContext(nullptr); },
           [&] { return aclrtCreateStream(nullptr); },
           [&] { return aclrtDestroyStream(nullptr); },
           [&] { return aclrtStreamQuery(nullptr, nullptr); },
           [&] { return aclrtRecordEvent(nullptr, nullptr); },
           [&] { return aclrtQueryEventStatus(event, nullptr); },
           [&] { return aclrtLaunchHostFunc(nullptr, nullptr, nullptr); },
           [&] { return aclrtMalloc(nullptr, 8, ACL_MEM_MALLOC_HUGE_FIRST); },
           [&] { return aclrtMalloc(&object, 0, ACL_MEM_MALLOC_HUGE_FIRST); },
           [&] { return aclrtMallocHost(&object, 0); },
           [&] { return aclrtFree(nullptr); },
           [&] { return aclrtMemcpy(memory, 8, nullptr, 8, ACL_MEMCPY_DEFAULT); },
           [&] { return aclrtMemset(nullptr, 8, 0, 8); },
           [&] { return hostnpuGetInfo(nullptr); },
           [&] { return aclrtMalloc(&object, 8, aclrtMemMallocPolicy{99}); },
           [&] { return aclrtMemcpy(memory, 1, "x", 1, aclrtMemcpyKind{-7}); },
           [&] { return aclrtGetMemInfo(aclrtMemAttr{INT32_MAX}, &bytes, &bytes); },
           [&] { return aclrtGetDeviceInfo(0, aclrtDevAttr{7}, &value); },
           [&] { return aclGetDeviceCapability(0, ACL_DEVICE_INFO_UNDEFINED, &value); },
           [&] { return aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_UNDEF); },
           [&] {
             return aclrtLaunchCallback(nothing, nullptr, aclrtCallbackBlockType{2}, nullptr);
           },
           [&] { return aclrtGetLastError(aclrtLastErrLevel{1}); },
           [&] { return hostnpuReportFinding(hostnpuFindingKind{256}, "x", nullptr); },
           [&] { return aclrtCreateStreamWithConfig(&object, 8, 0); },
           [&] { return aclrtSetStreamFailureMode(nullptr, 2); },
           [&] { return aclrtSynchronizeStreamWithTimeout(nullptr, -2); },
           [&] { return aclrtDeviceEnablePeerAccess(1, 1); },
       }) {
    refused(call(), kInvalid);
  }
  expect(object == nullptr);
  ok(aclrtMallocAlign32(&object, 8, aclrtMemMallocPolicy{99}));
}

TEST(handles_that_are_stale_or_of_another_kind_are_refused) {
  open_device();
  aclrtStream stream = new_stream();
  aclrtEvent event = recorded_event(stream);
  int ordinary = 0;
  refused(aclrtSynchronizeStream(event), kUnknown, "never created");
  refused(aclrtSynchronizeEvent(stream), kUnknown);
  refused(aclrtSetCurrentContext(&ordinary), kUnknown);
  ok(aclrtDestroyStream(stream));
  ok(aclrtSynchronizeEvent(event));
  ok(aclrtDestroyEvent(event));
  recorded_event(new_stream());  // These take the same slots.
  refused(aclrtDestroyStream(stream), kUnknown, "destroyed");
  refused(aclrtDestroyEvent(event), kUnknown);
  ok(aclrtCtxGetCurrentDefaultStream(&stream));
  refused(aclrtDestroyStream(stream), kUnknown, "default");
}

TEST(recent_errors_are_per_thread_and_newest_first) {
  expect(aclGetRecentErrMsg() == nullptr);
  aclrtFree(nullptr);
  aclrtSetDevice(2);
  const char* elsewhere = "";
  std::thread([&] { elsewhere = aclGetRecentErrMsg(); }).join();
  expect(elsewhere == nullptr);
  const std::string text = aclGetRecentErrMsg();
  expect(text.starts_with("aclrtSetDevice: there is no device 2"));
  expect_contains(text, "\naclrtFree: ");
  expect(aclGetRecentErrMsg() == nullptr);
  expect_equal(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_RT_INVALID_DEVICEID);
  expect_equal(aclrtGetLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_RT_INVALID_DEVICEID);
  expect_equal(aclrtGetLastError(ACL_RT_THREAD_LEVEL), 0);
  for (int repeat = 0; repeat < 1000; ++repeat) aclrtFree(nullptr);
  expect(std::string(aclGetRecentErrMsg()).size() < runtime::kMaxMessageBytes);
}

TEST(contexts_own_their_streams_and_threads_share_the_default_one) {
  open_device();
  aclrtContext shared = nullptr;
  aclrtContext seen = nullptr;
  ok(aclrtGetCurrentContext(&shared));
  std::thread([&] {
    aclrtSetDevice(0);
    aclrtGetCurrentContext(&seen);
  }).join();
  expect(seen == shared);
  refused(aclrtDestroyContext(shared), kUnknown, "default");

  aclrtContext own = nullptr;
  int32_t device = 0;
  ok(aclrtCreateContext(&own, 1));
  ok(aclrtGetDevice(&device));
  expect_equal(device, 1);
  aclrtStream stream = new_stream();
  char* const memory = device_memory(8);
  ok(aclrtSetCurrentContext(shared));
  refused(aclrtMemsetAsync(memory, 8, 0, 8, stream), ACL_ERROR_RT_STREAM_CONTEXT);
  refused(aclrtSynchronizeStream(stream), ACL_ERROR_RT_STREAM_CONTEXT);
  ok(aclrtSetCurrentContext(own));
  ok(aclrtMemsetAsync(memory, 8, 0, 8, stream));
  ok(aclrtDestroyContext(own));
  refused(aclrtGetDevice(&device), ACL_ERROR_RT_CONTEXT_NULL, "destroyed");
  refused(aclrtSetCurrentContext(own), kUnknown);
  refused(aclrtDestroyStream(stream), kUnknown);
}

TEST(a_reset_drains_the_device_and_leaves_it_usable) {
  open_device();
  aclrtStream stream = new_stream();
  char* const memory = device_memory(2);
  ok(aclrtMemsetAsync(memory, 2, 'a', 2, stream));
  for (int unmatched = 0; unmatched < 3; ++unmatched) ok(aclrtResetDevice(0));
  ok(aclrtResetDeviceForce(0));
  refused(aclrtResetDevice(2), ACL_ERROR_RT_INVALID_DEVICEID);
  expect_equal(download(memory, 2), "aa");
  ok(aclrtDestroyStream(stream));
  ok(aclrtFree(memory));
  new_stream();
  expect(findings().empty());
}

TEST(streams_and_events_are_limited_per_device) {
  set_variable("HOSTNPU_CHIP", "310P");
  open_device();
  void* object = nullptr;
  for (int count = 0; count < 1023; ++count) ok(aclrtCreateEvent(&object));
  refused(aclrtCreateEvent(&object), ACL_ERROR_RT_NO_EVENT_RESOURCE, "1023");
  ok(aclrtDestroyEvent(object));
  ok(aclrtCreateEvent(&object));
  for (int count = 1; count < runtime::kMaxStreamsPerDevice; ++count) object = new_stream();
  refused(aclrtCreateStream(&object), ACL_ERROR_RT_NO_STREAM_RESOURCE, "limit");
  ok(aclrtDestroyStream(object));
  new_stream();
  ok(aclrtSetDevice(1));
  recorded_event(new_stream());
}

TEST(the_device_describes_its_chip) {
  set_variable("HOSTNPU_CHIP", "Ascend910B2");
  set_variable("HOSTNPU_MEMORY", "3M");
  int64_t value = 0;
  ok(aclGetDeviceCapability(1, ACL_DEVICE_INFO_AI_CORE_NUM, &value));
  expect_equal(value, 24);
  ok(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_AICPU_CORE_NUM, &value));
  expect_equal(value, 6);
  ok(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE, &value));
  expect_equal(value, 3 * kMiB);
  refused(aclrtGetDeviceInfo(UINT32_MAX, ACL_DEV_ATTR_CUBE_CORE_NUM, &value),
          ACL_ERROR_RT_INVALID_DEVICEID);
}

TEST(overflow_modes_follow_the_chip) {
  set_variable("HOSTNPU_CHIP", "950");
  open_device();
  ok(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN));
  refused(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  ok(aclFinalize());
  set_variable("HOSTNPU_CHIP", "910");
  open_device();
  refused(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  ok(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION));
  ok(aclFinalize());
  set_variable("HOSTNPU_CHIP", "A2");
  open_device();
  bool saturates = true;
  ok(hostnpuSaturates(&saturates));
  expect(!saturates);
}

TEST(utilities_need_no_device) {
  expect_equal(aclFloat16ToFloat(0x7BFF), 65504);
  expect_equal(aclFloatToFloat16(-2.0F), 0xC000);
  expect(std::isinf(aclFloat16ToFloat(aclFloatToFloat16(65520.0F))));
  expect_equal(aclDataTypeSize(ACL_COMPLEX128), 16);
  expect_equal(aclDataTypeSize(ACL_INT4), 1);
  expect_equal(aclDataTypeSize(ACL_STRING), 0);
  expect_equal(aclDataTypeSize(aclDataType{1000}), 0);
}

}  // namespace
}  // namespace hostnpu::test
