#include <array>
#include <cstring>
#include <thread>

#include "runtime/limits.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

// Each launch as "name route device:stream", then the sizes of its operands.
std::string drain(hostnpuTrace* trace) {
  std::string text;
  const auto append = [](const hostnpuLaunch* launch, void* context) {
    std::string& into = *static_cast<std::string*>(context);
    into += concat(launch->name, ' ', +launch->route, ' ', launch->device, ':', launch->streamId);
    for (const hostnpuOperand& operand : std::span(launch->operands, launch->operandCount)) {
      into += concat(" [", join(std::span(operand.shape, operand.rank)), ']');
    }
    into += ';';
  };
  ok(hostnpuDrainTrace(trace, append, &text));
  return text;
}

TEST(trace_collects_launches_of_every_thread_and_no_transfers) {
  hostnpuTrace* outer = nullptr;
  hostnpuTrace* inner = nullptr;
  ok(hostnpuStartTrace(&outer));
  open_device();
  char* const memory = device_memory(24);
  const std::array<int64_t, 2> shape{2, 3};
  const std::array<int64_t, 2> strides{3, 1};
  const hostnpuOperand operand{
      memory, 24, ACL_FLOAT, 2, shape.data(), strides.data(), HOSTNPU_ACCESS_WRITE};
  ok(aclrtMemsetAsync(memory, 24, 0, 24, nullptr));
  ok(hostnpuDeclareHostLaunch(nullptr, &operand, 1, nullptr));
  ok(hostnpuDeclareHostLaunch(std::string("aten::lgamma").c_str(), &operand, 1, nullptr));
  ok(hostnpuStartTrace(&inner));
  std::thread([] {
    aclrtSetDevice(1);
    launch(new_stream(), {});
  }).join();
  ok(hostnpuStopTrace(outer));
  launch(nullptr, {});

  expect_equal(drain(outer), "aten::lgamma 1 0:0 [2, 3];aclnnTest 0 1:1;");
  expect_equal(drain(outer), "");
  expect_equal(drain(inner), "aclnnTest 0 1:1;aclnnTest 0 0:0;");
  ok(hostnpuDestroyTrace(outer));
  ok(hostnpuDestroyTrace(inner));
  refused(hostnpuStopTrace(inner), ACL_ERROR_RT_PARAM_INVALID);
}

TEST(host_launches_work_on_device_memory_in_the_streams_turn) {
  open_device();
  char* const memory = device_memory(4);
  const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(10)); };
  ok(aclrtLaunchHostFunc(nullptr, pause, nullptr));
  ok(aclrtMemsetAsync(memory, 4, 'a', 4, nullptr));
  void* host = nullptr;
  ok(hostnpuAwaitTurn(nullptr));
  ok(hostnpuGetHostPointer(memory + 2, 2, &host));
  expect_equal(std::string(static_cast<char*>(host), 2), "aa");
  refused(hostnpuGetHostPointer(memory + 2, 3, &host), ACL_ERROR_RT_PARAM_INVALID, "runs past");

  // The turn ordered nothing.
  download(memory, 4);
  expect_equal(findings().size(), 1);

  const int64_t size = 3;
  const int64_t stride = INT64_MAX;
  hostnpuOperand operand{memory, 4, ACL_INT8, 1, &size, &stride, HOSTNPU_ACCESS_READ};
  refused(hostnpuDeclareHostLaunch("f", &operand, 1, nullptr), ACL_ERROR_INVALID_PARAM, "fit");
  operand = {memory, 8, ACL_INT64, 0, nullptr, nullptr, HOSTNPU_ACCESS_READ};
  refused(hostnpuDeclareHostLaunch("f", &operand, 1, nullptr), ACL_ERROR_RT_PARAM_INVALID);
}

TEST(findings_are_merged_and_only_some_kinds_warn) {
  open_device();
  bool is_new = false;
  ok(hostnpuReportFinding(HOSTNPU_FINDING_FALLBACK, "slow", &is_new));
  expect(is_new);
  ok(hostnpuReportFinding(HOSTNPU_FINDING_CHIP, "100%s", nullptr));
  ok(hostnpuReportFinding(HOSTNPU_FINDING_CHIP, "100%s", &is_new));
  expect(!is_new);
  const auto seen = findings();
  expect_equal(seen.size(), 2);
  expect(seen[0].kind == HOSTNPU_FINDING_FALLBACK && seen[0].count == 1 && seen[1].count == 2);
  expect_equal(join(warnings()), "hostnpu: chip finding: 100%s");
}

TEST(findings_are_bounded) {
  open_device();
  for (size_t index = 0; index < runtime::kMaxFindings + 5; ++index) {
    ok(hostnpuReportFinding(HOSTNPU_FINDING_UNTESTED, concat(index).c_str(), nullptr));
  }
  uint64_t dropped = 0;
  ok(hostnpuVisitFindings([](const hostnpuFinding*, void*) {}, nullptr, &dropped));
  expect_equal(dropped, 5);
  expect_equal(findings().size(), runtime::kMaxFindings);
  expect_equal(warnings().size(), 1);
}

TEST(findings_can_be_switched_off) {
  set_variable("HOSTNPU_CHECK", "0");
  set_variable("HOSTNPU_STRICT", "1");
  open_device();
  char* const memory = device_memory(1);
  ok(aclrtMemsetAsync(memory, 1, 0, 1, nullptr));
  ok(aclrtMemsetAsync(memory, 1, 0, 1, new_stream()));
  ok(hostnpuReportFinding(HOSTNPU_FINDING_CHIP, "x", nullptr));
  expect(findings().empty() && warnings().empty());
}

}  // namespace
}  // namespace hostnpu::test
