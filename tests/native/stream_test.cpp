#include <pthread.h>

#include <atomic>
#include <cstring>
#include <future>
#include <latch>
#include <thread>

#include "base/error.h"
#include "runtime/limits.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

constexpr int kFault = ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;

bool is_finished(aclrtStream stream) {
  aclrtStreamStatus status{};
  ok(aclrtStreamQuery(stream, &status));
  return status == ACL_STREAM_STATUS_COMPLETE;
}

bool is_complete(aclrtEvent event) {
  aclrtEventRecordedStatus status{};
  ok(aclrtQueryEventStatus(event, &status));
  return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
}

void append(aclrtStream stream, std::string& log, char letter) {
  launch(stream, {}, [&log, letter](auto) { log += letter; });
}

TEST(stream_runs_work_at_once_on_the_calling_thread) {
  open_device();
  char* const memory = device_memory(4);
  std::thread::id runner;
  launch(nullptr, {bytes_at(memory + 1, 2, Access::Write), bytes_at(nullptr, 0, Access::Read)},
         [&](auto hosts) {
           runner = std::this_thread::get_id();
           std::memcpy(hosts[0], hosts[1] == nullptr ? "ok" : "no", 2);
         });
  expect(runner == std::this_thread::get_id());
  expect(is_finished(nullptr));
  expect_equal(download(memory + 1, 2), "ok");
}

TEST(stream_takes_any_number_of_operands) {
  open_device();
  char* const memory = device_memory(40);
  std::vector<Operand> operands(40);
  for (int index = 0; index < 40; ++index) {
    operands[index] = bytes_at(memory + index, 1, Access::Write);
  }
  Gate gate(nullptr);
  launch(nullptr, operands, [](auto hosts) {
    for (std::byte* const host : hosts) *host = std::byte{'x'};
  });
  gate.open();
  ok(aclrtSynchronizeDevice());
  expect_equal(download(memory, 40), std::string(40, 'x'));
}

TEST(stream_queues_behind_a_host_function_and_holds_up_those_that_wait_for_it) {
  open_device();
  aclrtStream first = new_stream();
  aclrtStream second = new_stream();
  std::string log;
  Gate gate(first);
  append(first, log, 'b');
  aclrtEvent event = recorded_event(first);
  ok(aclrtStreamWaitEvent(second, event));
  append(second, log, 'c');
  append(nullptr, log, 'a');

  aclrtEventWaitStatus waits{};
  ok(aclrtQueryEventWaitStatus(event, &waits));
  expect(waits == ACL_EVENT_WAIT_STATUS_NOT_READY);
  expect(!is_finished(first) && !is_finished(second) && !is_complete(event));
  refused(aclrtSynchronizeStreamWithTimeout(second, 1), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  refused(aclrtSynchronizeDeviceWithTimeout(0), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);

  // The wait keeps the recording that it saw.
  ok(aclrtRecordEvent(event, nullptr));
  expect(is_complete(event) && !is_finished(second));
  ok(aclrtDestroyEvent(event));
  gate.open();
  ok(aclrtSynchronizeStream(second));
  expect_equal(log, "abc");
}

TEST(stream_keeps_freed_memory_for_the_work_queued_on_it) {
  open_device();
  char* const source = device_memory(kMiB);
  char* const result = pinned_memory(4);
  upload(source + 8192, "kept");
  Gate gate(nullptr);
  ok(aclrtMemcpyAsync(result, 4, source + 8192, 4, ACL_MEMCPY_DEVICE_TO_HOST, nullptr));
  ok(aclrtFree(source));
  ok(aclrtMemset(device_memory(kMiB), kMiB, 'x', kMiB));
  gate.open();
  ok(aclrtSynchronizeStream(nullptr));
  expect_equal(std::string(result, 4), "kept");
  expect(findings().empty());
}

TEST(stream_finishes_a_copy_of_ordinary_memory_before_returning) {
  open_device();
  char* const memory = device_memory(2);
  const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  ok(aclrtLaunchHostFunc(nullptr, pause, nullptr));
  ok(aclrtMemsetAsync(memory, 2, 'z', 2, nullptr));
  std::string host = "..";
  ok(aclrtMemcpyAsync(host.data(), 2, memory, 2, ACL_MEMCPY_DEVICE_TO_HOST, nullptr));
  expect_equal(host, "zz");
}

TEST(stream_reports_a_fault_at_the_next_synchronisation) {
  ok(aclrtSetDevice(1));
  char* const far = device_memory(8);
  open_device();
  char ordinary = 0;
  using Case = std::pair<const void*, const char*>;
  for (const auto& [address, reason] :
       {Case{device_memory(8) + 1, "runs past"}, Case{&ordinary, "not device memory"},
        Case{pinned_memory(8), "not device memory"}, Case{nullptr, "not device memory"},
        Case{far, "on device 1"}}) {
    bool ran = false;
    launch(nullptr, {bytes_at(address, 8, Access::Write)}, [&](auto) { ran = true; });
    refused(aclrtSynchronizeStream(nullptr), kFault, reason);
    expect(!ran);
    ok(aclrtSynchronizeStream(nullptr));
  }
}

TEST(stream_goes_on_after_a_fault_unless_told_to_stop) {
  open_device();
  std::string log;
  const auto faulty = [](auto) { fail(Status::InvalidArgument, "index 9 is out of range"); };
  aclrtEvent before = recorded_event(nullptr);
  launch(nullptr, {}, faulty);
  append(nullptr, log, 'a');
  ok(aclrtSynchronizeEvent(before));
  refused(aclrtSynchronizeEvent(recorded_event(nullptr)), kFault, "aclnnTest: index 9");

  ok(aclrtSetStreamFailureMode(nullptr, ACL_STOP_ON_FAILURE));
  launch(nullptr, {}, faulty);
  append(nullptr, log, 'b');
  ok(hostnpuTakeStreamFault(new_stream()));
  refused(hostnpuTakeStreamFault(nullptr), kFault);
  append(nullptr, log, 'c');
  launch(new_stream(), {}, faulty);
  refused(aclrtSynchronizeDevice(), kFault);
  expect_equal(log, "ac");
}

TEST(stream_that_is_destroyed_by_force_drops_its_work_and_frees_its_waiters) {
  open_device();
  aclrtStream doomed = new_stream();
  std::string log;
  const Gate gate(doomed);
  append(doomed, log, 'x');
  ok(aclrtStreamWaitEvent(nullptr, recorded_event(doomed)));
  append(nullptr, log, 'a');
  ok(aclrtDestroyStreamForce(doomed));
  ok(aclrtSynchronizeDevice());
  expect_equal(log, "a");
}

TEST(stream_that_is_blocked_has_a_bounded_queue) {
  open_device();
  char* const memory = device_memory(1);
  Gate gate(nullptr);
  for (size_t task = 0; task < runtime::kMaxQueuedTasks; ++task) {
    ok(aclrtMemsetAsync(memory, 1, 'a', 1, nullptr));
  }
  refused(aclrtMemsetAsync(memory, 1, 'b', 1, nullptr), ACL_ERROR_RT_RESOURCE_ALLOC_FAIL, "limit");
  gate.open();
  ok(aclrtSynchronizeDevice());
  expect_equal(download(memory, 1), "a");
}

TEST(streams_of_different_threads_run_at_the_same_time) {
  open_device();
  std::latch both(2);
  const auto meet = [&] {
    aclrtSetDevice(0);
    launch(new_stream(), {}, [&](auto) { both.arrive_and_wait(); });
  };
  const std::jthread other(meet);
  meet();
}

TEST(stream_shared_by_threads_runs_one_task_at_a_time) {
  open_device();
  int count = 0;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&] {
      aclrtSetDevice(0);
      for (int step = 0; step < 500; ++step) {
        if (step % 50 == 0) aclrtLaunchHostFunc(nullptr, [](void*) {}, nullptr);
        if (step % 70 == 0) aclrtSynchronizeEvent(recorded_event(nullptr));
        launch(nullptr, {}, [&](auto) {
          const int seen = count;
          if (seen % 16 == 0) std::this_thread::yield();
          count = seen + 1;
        });
      }
    });
  }
  threads.clear();
  ok(aclrtSynchronizeStream(nullptr));
  expect_equal(count, 4000);
}

TEST(event_uses_follow_how_it_was_made) {
  open_device();
  constexpr int kWrongUse = ACL_ERROR_RT_PARAM_INVALID;
  aclrtEvent timed = nullptr;
  aclrtEvent sync = nullptr;
  aclrtEvent extended = nullptr;
  ok(aclrtCreateEventWithFlag(&timed, 0xE));
  ok(aclrtCreateEventWithFlag(&sync, ACL_EVENT_SYNC));
  ok(aclrtCreateEventExWithFlag(&extended, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE));
  aclrtEventStatus old_status{};
  expect(is_complete(extended));
  ok(aclrtSynchronizeEvent(extended));
  ok(aclrtStreamWaitEvent(nullptr, extended));
  refused(aclrtStreamWaitEvent(nullptr, timed), kWrongUse, "ACL_EVENT_SYNC");
  refused(aclrtResetEvent(extended, nullptr), kWrongUse);
  refused(aclrtQueryEvent(extended, &old_status), kWrongUse);

  Gate gate(nullptr);
  ok(aclrtRecordEvent(sync, nullptr));
  ok(aclrtQueryEvent(sync, &old_status));
  expect(old_status == ACL_EVENT_STATUS_NOT_READY);
  ok(aclrtResetEvent(sync, nullptr));
  expect(is_complete(sync));
}

TEST(event_times_are_taken_when_the_stream_gets_there) {
  open_device();
  constexpr int kUntimed = ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID;
  aclrtEvent start = recorded_event(nullptr);
  Gate gate(nullptr);
  aclrtEvent end = recorded_event(nullptr);
  float milliseconds = 0;
  refused(aclrtEventElapsedTime(&milliseconds, start, end), kUntimed, "not complete");
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  gate.open();
  ok(aclrtSynchronizeEvent(end));
  ok(aclrtEventElapsedTime(&milliseconds, start, end));
  expect(milliseconds >= 5 && milliseconds < 60'000);
  ok(aclrtCreateEventExWithFlag(&end, ACL_EVENT_SYNC));
  ok(aclrtRecordEvent(end, nullptr));
  refused(aclrtEventElapsedTime(&milliseconds, start, end), kUntimed, "ACL_EVENT_TIME_LINE");
}

TEST(callbacks_run_on_the_subscribed_thread) {
  open_device();
  std::string log;
  const auto note = [](void* text) { *static_cast<std::string*>(text) += '!'; };
  refused(aclrtLaunchCallback(note, &log, ACL_CALLBACK_BLOCK, nullptr),
          ACL_ERROR_RT_STREAM_NO_CB_REG);
  refused(aclrtProcessReport(-1), ACL_ERROR_RT_THREAD_SUBSCRIBE);
  ok(aclrtSubscribeReport(pthread_self(), nullptr));
  refused(aclrtSubscribeReport(1, nullptr), ACL_ERROR_RT_STREAM_SUBSCRIBE);
  refused(aclrtProcessReport(1), ACL_ERROR_RT_REPORT_TIMEOUT);

  ok(aclrtLaunchCallback(note, &log, ACL_CALLBACK_NO_BLOCK, nullptr));
  append(nullptr, log, 'a');
  ok(aclrtLaunchCallback(note, &log, ACL_CALLBACK_BLOCK, nullptr));
  append(nullptr, log, 'b');
  expect_equal(log, "a");
  ok(aclrtProcessReport(0));
  ok(aclrtProcessReport(0));
  expect_equal(log, "a!!b");

  ok(aclrtLaunchCallback(note, &log, ACL_CALLBACK_BLOCK, nullptr));
  append(nullptr, log, 'c');
  ok(aclrtUnSubscribeReport(pthread_self(), nullptr));
  expect_equal(log, "a!!bc");
}

TEST(callbacks_end_a_waiting_thread_when_it_is_unsubscribed) {
  open_device();
  aclrtStream stream = new_stream();
  std::promise<void> subscribed;
  std::atomic<int> calls = 0;
  std::jthread runner([ready = subscribed.get_future()] {
    ready.wait();
    while (aclrtProcessReport(-1) == ACL_SUCCESS) {
    }
  });
  ok(aclrtSubscribeReport(runner.native_handle(), stream));
  subscribed.set_value();
  const auto count = [](void* total) { ++*static_cast<std::atomic<int>*>(total); };
  for (int call = 0; call < 100; ++call) {
    ok(aclrtLaunchCallback(count, &calls, ACL_CALLBACK_BLOCK, stream));
  }
  ok(aclrtSynchronizeStream(stream));
  ok(aclrtUnSubscribeReport(runner.native_handle(), stream));
  runner.join();
  expect_equal(calls.load(), 100);
}

TEST(callbacks_that_wait_for_their_own_stream_are_refused) {
  open_device();
  aclError status = 0;
  const auto wait = [](void* result) {
    aclrtSetDevice(0);
    *static_cast<aclError*>(result) = aclrtSynchronizeStream(nullptr);
  };
  ok(aclrtLaunchHostFunc(nullptr, wait, &status));
  ok(aclrtSynchronizeStream(nullptr));
  expect_equal(status, ACL_ERROR_INVALID_PARAM);
}

}  // namespace
}  // namespace hostnpu::test
