// Graph capture and replay, through acl_mdl.h.
#include <thread>

#include "acl/acl.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

struct CapturedCopy {
  CapturedCopy() {
    open_device();
    stream = new_stream();
    from = device_memory(1);
    to = device_memory(1);
    upload(from, "a");
    upload(to, "-");
  }

  void begin(aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) const {
    ok(aclmdlRICaptureBegin(stream, mode));
  }
  void copy(aclrtStream on, const char* source) const {
    ok(aclrtMemcpyAsync(to, 1, source, 1, ACL_MEMCPY_DEVICE_TO_DEVICE, on));
  }
  aclmdlRI end() const {
    aclmdlRI graph = nullptr;
    ok(aclmdlRICaptureEnd(stream, &graph));
    return graph;
  }
  aclmdlRICaptureStatus status() const {
    aclmdlRICaptureStatus status{};
    ok(aclmdlRICaptureGetInfo(stream, &status, nullptr));
    return status;
  }
  std::string result() const {
    ok(aclrtSynchronizeDevice());
    return download(to, 1);
  }

  aclrtStream stream;
  char* from;
  char* to;
};

TEST(capture_runs_nothing_and_a_replay_reads_memory_anew) {
  const CapturedCopy work;
  work.begin();
  expect_equal(work.status(), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
  work.copy(work.stream, work.from);
  aclmdlRI graph = work.end();
  expect_equal(work.result(), "-");
  ok(aclmdlRIExecuteAsync(graph, work.stream));
  expect_equal(work.result(), "a");
  upload(work.from, "b");
  ok(aclmdlRIExecute(graph, -1));
  expect_equal(work.result(), "b");
  ok(aclmdlRIDestroy(graph));
  refused(aclmdlRIExecuteAsync(graph, work.stream), ACL_ERROR_RT_PARAM_INVALID, "graph");
  expect(findings().empty());
}

TEST(capture_refuses_waits_of_the_host_and_goes_on) {
  const CapturedCopy work;
  work.begin();
  work.copy(work.stream, work.from);
  refused(aclrtSynchronizeStream(work.stream), 107027, "captured-stream");
  refused(aclrtSynchronizeDevice(), 107027, "captured-stream");
  refused(aclrtSynchronizeEvent(recorded_event(work.stream)), 107028);
  refused(aclmdlRICaptureBegin(work.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 107027);
  ok(aclmdlRIExecute(work.end(), -1));
  expect_equal(work.result(), "a");
  refused(aclmdlRICaptureBegin(nullptr, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL),
          ACL_ERROR_RT_PARAM_INVALID, "default stream");
}

TEST(capture_mode_says_who_may_copy_synchronously) {
  const CapturedCopy work;
  const auto fill = [&] { return aclrtMemset(work.to, 1, 'x', 1); };
  const auto fill_elsewhere = [&] {
    aclError status = ACL_SUCCESS;
    std::jthread([&] { status = aclrtSetDevice(0) + fill(); }).join();
    return status;
  };
  work.begin(ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
  ok(fill());
  ok(aclmdlRIDestroy(work.end()));

  aclmdlRI graph = nullptr;
  work.begin(ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL);
  ok(fill_elsewhere());
  refused(fill(), 107030);
  expect_equal(work.status(), ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED);
  refused(aclmdlRICaptureEnd(work.stream, &graph), 507903, "synchronous");

  work.begin();
  expect_equal(fill_elsewhere(), 107030);
  refused(aclmdlRICaptureEnd(work.stream, &graph), 507903);
  work.copy(work.stream, work.from);
  expect_equal(work.result(), "a");
}

TEST(capture_needs_a_joined_stream_to_be_joined_back) {
  const CapturedCopy work;
  aclrtStream side = new_stream();
  aclrtEvent outside = recorded_event(side);
  for (const bool joins_back : {false, true}) {
    work.begin();
    refused(aclrtStreamWaitEvent(work.stream, outside), 107024);
    ok(aclrtStreamWaitEvent(side, recorded_event(work.stream)));
    work.copy(side, work.from);
    if (joins_back) {
      ok(aclrtStreamWaitEvent(work.stream, recorded_event(side)));
      ok(aclmdlRIExecuteAsync(work.end(), nullptr));
    } else {
      aclmdlRI graph = nullptr;
      refused(aclmdlRICaptureEnd(work.stream, &graph), 107025, "joined back");
    }
    expect_equal(work.result(), joins_back ? "a" : "-");
  }
  expect(findings().empty());
}

TEST(a_stream_waits_for_a_value_and_is_then_ordered_after_its_writer) {
  struct Wait {
    uint32_t flag;
    uint64_t value, not_enough, enough;
  };
  const CapturedCopy work;
  char* const signal = device_memory(8);
  aclrtStream writer = new_stream();
  for (const Wait& wait :
       {Wait{ACL_STREAM_WAIT_VALUE_GEQ, 5, 4, 6}, Wait{ACL_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
        Wait{ACL_STREAM_WAIT_VALUE_AND, 5, 2, 4}, Wait{ACL_STREAM_WAIT_VALUE_NOR, ~5ULL, 5, 4}}) {
    ok(aclrtValueWrite(signal, wait.not_enough, 0, writer));
    ok(aclrtValueWait(signal, wait.value, wait.flag, work.stream));
    work.copy(work.stream, work.from);
    ok(aclrtValueWrite(signal, wait.not_enough, 0, writer));
    aclrtStreamStatus status{};
    ok(aclrtStreamQuery(work.stream, &status));
    expect_equal(status, ACL_STREAM_STATUS_NOT_READY);
    ok(aclrtMemsetAsync(work.from, 1, 'v', 1, writer));
    ok(aclrtValueWrite(signal, wait.enough, 0, writer));
    expect_equal(work.result(), "v");
  }
  expect(findings().empty());
  refused(aclrtValueWait(signal, 0, 4, writer), ACL_ERROR_INVALID_PARAM, "flag");
  expect(aclrtValueWrite(signal + 1, 0, 0, writer) != ACL_SUCCESS);
}

TEST(replay_stops_at_an_external_event_and_then_reads_its_group) {
  const CapturedCopy work;
  char* const other = device_memory(1);
  upload(other, "z");
  aclrtEvent updated = nullptr;
  ok(aclrtCreateEventWithFlag(&updated, ACL_EVENT_EXTERNAL));
  aclrtTaskGrp group = nullptr;
  work.begin();
  ok(aclrtStreamWaitEvent(work.stream, updated));
  ok(aclrtResetEvent(updated, work.stream));
  ok(aclmdlRICaptureTaskGrpBegin(work.stream));
  work.copy(work.stream, work.from);
  ok(aclmdlRICaptureTaskGrpEnd(work.stream, &group));
  aclmdlRI graph = work.end();

  aclrtStream updater = new_stream();
  for (const char* const source : {other, work.from}) {
    ok(aclmdlRIExecuteAsync(graph, work.stream));
    aclrtStreamStatus status{};
    ok(aclrtStreamQuery(work.stream, &status));
    expect_equal(status, ACL_STREAM_STATUS_NOT_READY);
    ok(aclmdlRICaptureTaskUpdateBegin(updater, group));
    work.copy(updater, source);
    ok(aclmdlRICaptureTaskUpdateEnd(updater));
    ok(aclrtRecordEvent(updated, updater));
    expect_equal(work.result(), source == other ? "z" : "a");
  }
  ok(aclmdlRICaptureTaskUpdateBegin(updater, group));
  refused(aclmdlRICaptureTaskUpdateEnd(updater), ACL_ERROR_RT_PARAM_INVALID,
          "launches of its group");
  expect(findings().empty());
}

TEST(replay_is_checked_for_races_and_freed_memory) {
  const CapturedCopy work;
  work.begin();
  work.copy(work.stream, work.from);
  aclmdlRI graph = work.end();
  ok(aclmdlRIExecuteAsync(graph, work.stream));
  ok(aclmdlRIExecuteAsync(graph, new_stream()));
  ok(aclrtSynchronizeDevice());
  expect_equal(findings().size(), 1);
  ok(hostnpuNoteFree(work.from, 1, nullptr, 0));
  ok(aclmdlRIExecute(graph, -1));
  expect_contains(findings().back().message, "freed since it was captured");
}

TEST(graphs_hold_a_limited_number_of_streams) {
  const CapturedCopy work;
  aclmdlRI last = nullptr;
  int count = 0;
  for (; aclmdlRICaptureBegin(work.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) == ACL_SUCCESS;
       ++count) {
    last = work.end();
  }
  expect(count > 1900 && count < 1984);
  refused(aclmdlRICaptureBegin(work.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 207008, "graphs");
  ok(aclmdlRIDestroy(last));
  work.begin();
}

TEST(capture_is_refused_by_chips_without_it) {
  set_variable("HOSTNPU_CHIP", "910");
  open_device();
  refused(aclmdlRICaptureBegin(new_stream(), ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 207000,
          "no graph capture");
}

}  // namespace
}  // namespace hostnpu::test
