// Past each limit the refusal is quick and clear, and the device goes on working.
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "runtime/limits.h"
#include "support/fixtures.h"
#include "support/operator_call.h"

namespace hostnpu::test {
namespace {

using namespace runtime;

constexpr rlim_t kCpuSeconds = 30;

void set_limit(int resource, rlim_t most) {
  const rlimit limit{most, most};
  expect_equal(setrlimit(resource, &limit), 0);
}

// Runs `kBody` in a child that is killed past kCpuSeconds, and that may map only `kMebibytes` more.
template <void (*kBody)(), size_t kMebibytes = 256>
void under_caps() {
  const auto child = [] {
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    set_limit(RLIMIT_AS, (pages * sysconf(_SC_PAGESIZE)) + (kMebibytes * test::kMiB));
    set_limit(RLIMIT_CPU, kCpuSeconds);
    kBody();
    ok(aclrtSetDevice(0));
    const Outcome outcome = OperatorCall(operator_entry("aclnnMul"), DType::Float).run();
    expect(outcome.launched && outcome.status == 0);
  };
  expect_equal(in_child(child), 0);
}

// The footprint in their names keeps these from the tools that map memory of their own.
#define CAPPED_TEST(name, ...)                                                                \
  void name();                                                                                \
  TEST(footprint_past_the_limit_of_##name) { under_caps<name __VA_OPT__(, ) __VA_ARGS__>(); } \
  void name()

void refused_plan(const OperatorCall& call, std::string_view part, Where where = Where::current()) {
  const Outcome outcome = call.plan();
  expect_equal(outcome.status, ACLNN_ERR_PARAM_INVALID, where);
  expect_contains(outcome.message, part, where);
}

void refused_creation(const void* handle, std::string_view part, Where where = Where::current()) {
  expect(handle == nullptr, where);
  expect_contains(recent_message(), part, where);
}

CAPPED_TEST(devices) {
  set_variable("HOSTNPU_DEVICES", concat(kMaxDevices + 1).c_str());
  refused(aclrtSetDevice(0), ACL_ERROR_INVALID_PARAM, concat("from 1 to ", kMaxDevices));
  set_variable("HOSTNPU_DEVICES", concat(kMaxDevices).c_str());
  for (int device = 0; device < kMaxDevices; ++device) ok(aclrtSetDevice(device));
  refused(aclrtSetDevice(kMaxDevices), ACL_ERROR_RT_INVALID_DEVICEID, "HOSTNPU_DEVICES");
}

CAPPED_TEST(memory) {
  set_variable("HOSTNPU_MEMORY", concat(kMaxMemoryBytes + 1).c_str());
  refused(aclrtSetDevice(0), ACL_ERROR_INVALID_PARAM, "up to 1 TiB");
  set_variable("HOSTNPU_MEMORY", concat(kMaxMemoryBytes).c_str());
  open_device();
  const std::string limit = concat(kMaxMemoryBytes);
  void* block = nullptr;
  refused(aclrtMalloc(&block, kMaxMemoryBytes + 1, ACL_MEM_MALLOC_HUGE_FIRST),
          ACL_ERROR_RT_MEMORY_ALLOCATION, limit);
  refused(aclrtMallocHost(&block, kMaxMemoryBytes + 1), ACL_ERROR_RT_MEMORY_ALLOCATION, limit);
  refused(aclrtReserveMemAddress(&block, kMaxMemoryBytes + 1, 0, nullptr, 0),
          ACL_ERROR_INVALID_PARAM, limit);
  refused(aclrtMallocHost(&block, kMaxMemoryBytes), ACL_ERROR_RT_MEMORY_ALLOCATION, "ulimit -v");
}

CAPPED_TEST(streams) {
  open_device();
  for (int count = 1; count < kMaxStreamsPerDevice; ++count) new_stream();
  void* object = nullptr;
  const std::string limit = concat("limit of ", kMaxStreamsPerDevice);
  refused(aclrtCreateStream(&object), ACL_ERROR_RT_NO_STREAM_RESOURCE, limit);
  refused(aclrtCreateContext(&object, 0), ACL_ERROR_RT_NO_STREAM_RESOURCE, limit);
}

CAPPED_TEST(events) {
  for (const auto& [chip, limit] : {std::pair{"310P", 1023}, {"910", 65535}, {"A2", 65536}}) {
    reset_process();
    set_variable("HOSTNPU_CHIP", chip);
    open_device();
    // An event's size must not grow with the number of streams.
    aclrtStream last = nullptr;
    for (int count = 1; count < kMaxStreamsPerDevice; ++count) last = new_stream();
    for (int count = 0; count < limit; ++count) recorded_event(last);
    void* event = nullptr;
    refused(aclrtCreateEvent(&event), ACL_ERROR_RT_NO_EVENT_RESOURCE, concat(limit, " events"));
  }
}

CAPPED_TEST(waiting_tasks) {
  open_device();
  ok(aclrtSubscribeReport(pthread_self(), nullptr));
  const auto post = [](aclrtCallbackBlockType type) {
    return aclrtLaunchCallback([](void*) {}, nullptr, type, nullptr);
  };
  // Behind the first on the stream, or all in the thread's mailbox.
  for (const aclrtCallbackBlockType type : {ACL_CALLBACK_BLOCK, ACL_CALLBACK_NO_BLOCK}) {
    const size_t room = kMaxQueuedTasks + (type == ACL_CALLBACK_BLOCK ? 1 : 0);
    for (size_t task = 0; task < room; ++task) ok(post(type));
    refused(post(type), ACL_ERROR_RT_RESOURCE_ALLOC_FAIL, concat("limit of ", kMaxQueuedTasks));
    for (size_t task = 0; task < room; ++task) ok(aclrtProcessReport(0));
  }
}

CAPPED_TEST(rank) {
  OperatorCall call(operator_entry("aclnnMul"), DType::Float);
  expect_equal(call.set("*=2x1x1x1x1x1x1x2").plan().status, 0);
  refused_plan(call.set("*=2x1x1x1x1x1x1x1x2"), "cannot be larger than 8 dimensions");
  Layout layout{DType::Float, Ints(kMaxDescribedRank, 1)};
  expect(layout.describe(nullptr) != nullptr);
  layout.shape.push_back(1);
  refused_creation(layout.describe(nullptr), concat("at most ", kMaxDescribedRank));
}

CAPPED_TEST(sizes) {
  const std::string limit = concat("fewer than ", kMaxElements);
  expect(Layout{DType::Float, {kMaxElements - 1}}.describe(nullptr) != nullptr);
  refused_creation(Layout{DType::Float, {kMaxElements}, {0}}.describe(nullptr), limit);
  refused_creation(Layout{DType::Float, {2}, {kMaxElements}}.describe(nullptr), limit);
  refused_creation(Layout{DType::Float, {INT64_MAX, INT64_MAX}}.describe(nullptr), limit);

  const Ints values(kMaxArraySize);
  expect(aclCreateIntArray(values.data(), kMaxArraySize) != nullptr);
  refused_creation(aclCreateIntArray(values.data(), kMaxArraySize + 1),
                   concat("at most ", kMaxArraySize));

  OperatorCall call(operator_entry("aclnnTriu"), DType::Complex128);
  call.set(concat("*=", kMaxWorkspaceBytes / 32, "x2"))["self"].tensors[0].layout.strides = {0, 0};
  refused_plan(call, concat("limit of ", kMaxWorkspaceBytes));
}

CAPPED_TEST(live_objects, 1024) {
  int64_t value = 0;
  aclScalar* last = nullptr;
  while (aclScalar* const scalar = aclCreateScalar(&value, ACL_INT64)) last = scalar;
  expect_contains(recent_message(), concat(kMaxLiveObjects, " live aclScalar"));
  ok(aclDestroyScalar(last));
  expect(aclCreateScalar(&value, ACL_INT64) != nullptr);
}

CAPPED_TEST(kept_launches, 512) {
  open_device();
  hostnpuTrace* trace = nullptr;
  ok(hostnpuStartTrace(&trace));
  for (size_t count = 0; count < kMaxTraceLaunches + 3; ++count) launch(nullptr, {});
  uint64_t dropped = 0;
  ok(hostnpuGetDroppedLaunches(trace, &dropped));
  expect_equal(dropped, 3);
}

CAPPED_TEST(launch_names) {
  open_device();
  for (size_t count = 0; count < kMaxLaunchNames; ++count) {
    ok(hostnpuDeclareHostLaunch(concat(count).c_str(), nullptr, 0, nullptr));
  }
  hostnpuTrace* trace = nullptr;
  ok(hostnpuStartTrace(&trace));
  ok(hostnpuDeclareHostLaunch("one more", nullptr, 0, nullptr));
  std::string name;
  const auto note = [](const hostnpuLaunch* launch, void* text) {
    *static_cast<std::string*>(text) = launch->name;
  };
  ok(hostnpuDrainTrace(trace, note, &name));
  expect_equal(name, "(unnamed launch)");
}

CAPPED_TEST(findings_and_messages) {
  open_device();
  const std::string padding(2 * kMaxMessageBytes, '.');
  for (size_t index = 0; index < kMaxFindings + 5; ++index) {
    ok(hostnpuReportFinding(HOSTNPU_FINDING_UNTESTED, concat(index, padding).c_str(), nullptr));
    aclrtFree(nullptr);
  }
  expect_equal(recent_message().size(), kMaxMessageBytes - 1);
  uint64_t dropped = 0;
  const auto check = [](const hostnpuFinding* finding, void*) {
    expect_equal(std::string_view(finding->message).size(), kMaxMessageBytes);
  };
  ok(hostnpuVisitFindings(check, nullptr, &dropped));
  expect_equal(dropped, 5);
  expect_equal(join(warnings()), "hostnpu: only 10000 findings are kept; later ones are dropped.");
}

}  // namespace
}  // namespace hostnpu::test
