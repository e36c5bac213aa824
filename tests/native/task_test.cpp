// A client's own tasks, through hostnpu.h.
#include <array>
#include <atomic>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "hostnpu/numerics.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

// Adds 1 to the byte at its address, or fails with `status`.
struct Increment {
  aclError status = ACL_SUCCESS;
  std::atomic<int> releases = 0;
  std::atomic<hostnpuHold*> hold = nullptr;

  hostnpuTask* on(const void* address, bool holds_memory = false) {
    const hostnpuOperand operand{address, 1, ACL_UINT8, 0, nullptr, nullptr, HOSTNPU_ACCESS_WRITE};
    const auto body = [](void* context, hostnpuTaskRun* run) {
      auto& self = *static_cast<Increment*>(context);
      self.hold = run->hold;
      run->message = "as asked";
      if (self.status == ACL_SUCCESS) ++*static_cast<char*>(run->hosts[0]);
      return self.status;
    };
    const auto release = [](void* context) { ++static_cast<Increment*>(context)->releases; };
    const hostnpuTaskInfo info{"increment", &operand, 1, body, this, release, holds_memory};
    hostnpuTask* task = nullptr;
    ok(hostnpuCreateTask(&info, &task));
    return task;
  }
};

char* letter_a() {
  open_device();
  char* const memory = device_memory(1);
  upload(memory, "a");
  return memory;
}

TEST(task_can_be_kept_run_again_and_skipped) {
  char* const memory = letter_a();
  Increment increment;
  hostnpuTask* const task = increment.on(memory);
  hostnpuTrace* trace = nullptr;
  ok(hostnpuStartTrace(&trace));
  for (const uint32_t flags : {0U, HOSTNPU_SUBMIT_SKIP_BODY, 0U}) {
    ok(hostnpuSubmitTask(task, nullptr, flags, nullptr));
  }
  ok(aclrtSynchronizeDevice());
  expect_equal(download(memory, 1), "c");

  int traced = 0;
  const auto count = [](const hostnpuLaunch* launch, void* total) {
    *static_cast<int*>(total) += std::strcmp(launch->name, "increment") == 0 ? 1 : 0;
  };
  ok(hostnpuDrainTrace(trace, count, &traced));
  ok(hostnpuDestroyTrace(trace));
  expect_equal(traced, 3);
  refused(hostnpuSubmitTask(task, nullptr, 4, nullptr), ACL_ERROR_INVALID_PARAM, "flags");
  ok(hostnpuDestroyTask(task));
  expect_equal(increment.releases.load(), 1);
  refused(hostnpuSubmitTask(task, nullptr, 0, nullptr), ACL_ERROR_RT_PARAM_INVALID, "destroyed");
}

TEST(task_is_checked_at_each_submission_even_if_skipped) {
  char* const memory = letter_a();
  Increment increment;
  hostnpuTask* const task = increment.on(memory);
  ok(hostnpuSubmitTask(task, nullptr, HOSTNPU_SUBMIT_SKIP_BODY, nullptr));
  ok(hostnpuSubmitTask(task, new_stream(), HOSTNPU_SUBMIT_SKIP_BODY, nullptr));
  expect_equal(findings().size(), size_t{1});
  ok(hostnpuClearFindings());
  ok(aclrtFree(memory));
  refused(hostnpuSubmitTask(task, nullptr, 0, nullptr), ACL_ERROR_RT_PARAM_INVALID, "freed");
  ok(hostnpuDestroyTask(task));
}

TEST(task_on_a_blocked_stream_outlives_its_handle) {
  char* const memory = letter_a();
  Increment increment;
  Gate gate(nullptr);
  bool waits = false;
  ok(hostnpuWouldWait(nullptr, 0, nullptr, &waits));
  expect(waits);
  hostnpuTask* const task = increment.on(memory);
  ok(hostnpuSubmitTask(task, nullptr, 0, nullptr));
  ok(hostnpuDestroyTask(task));
  expect_equal(increment.releases.load(), 0);
  gate.open();
  ok(aclrtSynchronizeDevice());
  ok(hostnpuWouldWait(nullptr, 0, nullptr, &waits));
  expect(!waits);
  expect_equal(download(memory, 1), "b");
  expect_equal(increment.releases.load(), 1);
}

TEST(task_that_fails_gives_its_status_and_ends_its_hold) {
  Increment increment{.status = HOSTNPU_ERROR_COMMUNICATION};
  hostnpuTask* const task = increment.on(letter_a(), /*holds_memory=*/true);
  ok(hostnpuSubmitTask(task, nullptr, 0, nullptr));
  expect(!hostnpuAnyHold());
  refused(aclrtSynchronizeStream(nullptr), HOSTNPU_ERROR_COMMUNICATION, "increment: as asked");
  ok(aclrtSynchronizeStream(nullptr));
  ok(hostnpuDestroyTask(task));
}

TEST(task_with_a_hold_blocks_streams_and_not_the_host) {
  char* const memory = letter_a();
  Increment increment;
  hostnpuTask* const task = increment.on(memory, /*holds_memory=*/true);
  hostnpuHold* hold = nullptr;
  ok(hostnpuSubmitTask(task, nullptr, 0, &hold));
  expect(hold == increment.hold);

  aclrtStream waiter = new_stream();
  std::string log;
  launch(nullptr, {}, [&](auto) { log += 'a'; });
  launch(nullptr, {bytes_at(memory, 1, Access::Read)}, [&](auto) { log += 'c'; });
  ok(hostnpuStreamWaitHold(waiter, hold));
  launch(waiter, {}, [&](auto) { log += 'c'; });
  log += 'b';
  ok(hostnpuReleaseHold(hold));
  expect_equal(log, "abcc");
  ok(hostnpuStreamWaitHold(waiter, hold));
  ok(aclrtSynchronizeDevice());
  ok(hostnpuDestroyTask(task));
}

TEST(task_operands_must_be_countable_and_fit_their_bytes) {
  const char* const memory = letter_a();
  const auto declare = [&](aclDataType dtype, int64_t size, int64_t stride) {
    const std::array shape{size, size};
    const std::array strides{stride, stride};
    const hostnpuOperand operand{
        memory, 1, dtype, 2, shape.data(), strides.data(), HOSTNPU_ACCESS_READ};
    return hostnpuDeclareHostLaunch("aten::f", &operand, 1, nullptr);
  };
  ok(declare(ACL_UINT8, int64_t{1} << 31, 0));
  ok(declare(ACL_DT_UNDEFINED, 1, 1));
  refused(declare(ACL_UINT8, int64_t{1} << 32, 0), ACL_ERROR_INVALID_PARAM, "does not fit");
  refused(declare(ACL_FLOAT, 1, 1), ACL_ERROR_INVALID_PARAM, "does not fit");
  refused(declare(ACL_DT_UNDEFINED, 2, INT64_MAX), ACL_ERROR_INVALID_PARAM, "does not fit");
}

TEST(task_results_saturate_at_any_address) {
  set_variable("HOSTNPU_NUMERICS", "card");
  open_device();
  ok(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION));
  float value = INFINITY;
  alignas(float) std::array<char, 1 + sizeof value> bytes{};
  std::memcpy(&bytes[1], &value, sizeof value);
  const hostnpuOperand result{&bytes[1], sizeof value, ACL_FLOAT,           0,
                              nullptr,   nullptr,      HOSTNPU_ACCESS_WRITE};
  ok(hostnpuHandleOverflow("aten::f", &result, 1));
  std::memcpy(&value, &bytes[1], sizeof value);
  expect_equal(value, FLT_MAX);
}

}  // namespace
}  // namespace hostnpu::test
