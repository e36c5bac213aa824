// Dry runs and uncharged memory, through hostnpu/dry.h and hostnpu/memory.h.
#include "hostnpu/dry.h"

#include "hostnpu/memory.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

// Too many floats for a dry run to compute, but not too many int64.
constexpr size_t kLargeBytes = kMiB;

void open_dry_device() {
  set_variable("HOSTNPU_DRY", "1");
  open_device();
}

hostnpuOperand float_input(const void* address) {
  return {address, sizeof(float), ACL_FLOAT, 0, nullptr, nullptr, HOSTNPU_ACCESS_READ};
}

int foreseen(const hostnpuOperand& operand) {
  hostnpuKnowledge knowledge{};
  ok(hostnpuForesee(&operand, 1, &knowledge));
  return knowledge;
}

size_t capacity_left() {
  size_t left = 0;
  size_t total = 0;
  ok(aclrtGetMemInfo(ACL_HBM_MEM, &left, &total));
  return left;
}

char* uncharged_memory(size_t bytes) {
  void* address = nullptr;
  ok(hostnpuMallocUncharged(&address, bytes));
  return static_cast<char*>(address);
}

TEST(dry_run_follows_its_variable) {
  bool dry = true;
  ok(hostnpuIsDryRun(&dry));
  expect(!dry);
  set_variable("HOSTNPU_DRY", "yes");
  ok(hostnpuIsDryRun(&dry));
  expect(dry);
  refused(hostnpuIsDryRun(nullptr), ACL_ERROR_INVALID_PARAM, "dry");
}

TEST(dry_run_computes_more_ids_than_floats) {
  for (const auto& [dtype, most] :
       {std::pair{ACL_FLOAT16, 1 << 14}, {ACL_INT8, 1 << 18}, {ACL_INT64, 1 << 23}}) {
    expect(hostnpuIsSmall(dtype, most) && !hostnpuIsSmall(dtype, most + 1));
  }
}

TEST(dry_run_moves_bytes_by_their_dtype_and_guesses_the_rest) {
  open_dry_device();
  char* const memory = device_memory(kLargeBytes);
  const std::string text(kLargeBytes, 'a');
  const hostnpuOperand first = float_input(memory);
  ok(hostnpuMemcpy(memory, text.data(), text.size(), ACL_INT64));
  ok(hostnpuGuessValues(&first, 1));
  expect_equal(foreseen(first), HOSTNPU_VALUES_KNOWN);
  expect_equal(download(memory, 4), "aaaa");
  expect(findings().empty());

  ok(hostnpuMemcpyAsync(memory, text.data(), text.size(), ACL_FLOAT, nullptr));
  ok(aclrtSynchronizeDevice());
  expect_equal(foreseen(first), HOSTNPU_VALUES_UNKNOWN);
  ok(hostnpuGuessValues(&first, 1));
  expect_equal(foreseen(first), HOSTNPU_VALUES_GUESSED);
  expect_equal(foreseen(float_input(memory + 4)), HOSTNPU_VALUES_UNKNOWN);
  expect_equal(download(memory, 4), std::string(4, '\0'));
}

TEST(dry_run_reports_a_placeholder_at_the_clients_line) {
  static char line;
  expect(hostnpuCurrentSourceLine() == nullptr);
  hostnpuClient client{};
  client.sourceLine = [] { return reinterpret_cast<const hostnpuSourceLine*>(&line); };
  client.describe = [](const hostnpuSourceLine*) { return "train.py:12"; };
  ok(hostnpuSetClient(&client));
  expect(hostnpuCurrentSourceLine() == client.sourceLine());
  ok(hostnpuReportPlaceholder());
  expect_equal(findings().size(), 1);
  expect_equal(findings()[0].kind, HOSTNPU_FINDING_ASSUMED);
  expect_contains(findings()[0].message, "placeholders");
}

TEST(uncharged_memory_costs_what_is_charged) {
  set_variable("HOSTNPU_MEMORY", "8M");
  open_device();
  char* const memory = uncharged_memory(16 * kMiB);
  expect_equal(capacity_left(), 8 * kMiB);
  ok(hostnpuCharge(memory, 6 * kMiB, false));
  refused(hostnpuCharge(memory + (6 * kMiB), 4 * kMiB, false), ACL_ERROR_RT_MEMORY_ALLOCATION);
  refused(hostnpuCharge(memory, kMiB, true), ACL_ERROR_INVALID_PARAM, "only a dry run");
  refused(hostnpuDischarge(memory, 7 * kMiB), ACL_ERROR_INVALID_PARAM, "are charged");
  expect_equal(capacity_left(), 2 * kMiB);

  upload(memory + (2 * kMiB), "kept");
  ok(hostnpuDischarge(memory, 2 * kMiB));
  expect_equal(capacity_left(), 4 * kMiB);
  expect_equal(download(memory + (2 * kMiB), 4), "kept");
  ok(aclrtFree(memory));
  expect_equal(capacity_left(), 8 * kMiB);
}

TEST(uncharged_memory_may_overdraw_in_a_dry_run) {
  set_variable("HOSTNPU_MEMORY", "8M");
  open_dry_device();
  char* const memory = uncharged_memory(16 * kMiB);
  ok(hostnpuCharge(memory, 12 * kMiB, true));
  expect_equal(capacity_left(), 0);
  refused(hostnpuCharge(memory, 8 * kMiB, true), ACL_ERROR_INVALID_PARAM, "left to charge");
  ok(hostnpuDischarge(memory, 10 * kMiB));
  expect_equal(capacity_left(), 6 * kMiB);
}

}  // namespace
}  // namespace hostnpu::test
