#include <unistd.h>

#include <cstring>

#include "runtime/limits.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

// Counts the races since the last call.
uint64_t take_races() {
  uint64_t total = 0;
  for (const SeenFinding& finding : findings()) total += finding.count;
  ok(hostnpuClearFindings());
  return total;
}

aclError write(char* memory, aclrtStream stream) {
  return aclrtMemsetAsync(memory, 1, 'w', 1, stream);
}

void copy(void* destination, const void* source, size_t bytes, aclrtStream stream = nullptr) {
  ok(aclrtMemcpyAsync(destination, bytes, source, bytes, ACL_MEMCPY_DEFAULT, stream));
}

char load(const char* address) { return *static_cast<const volatile char*>(address); }

TEST(race_names_both_accesses_and_warns_once) {
  open_device();
  char* const memory = device_memory(1);
  aclrtStream side = new_stream();
  ok(write(memory, nullptr));
  for (int repeat = 0; repeat < 3; ++repeat) launch(side, {bytes_at(memory, 1, Access::Read)});
  const auto seen = findings();
  expect_equal(seen.size(), 1);
  expect(seen[0].kind == HOSTNPU_FINDING_RACE && seen[0].count == 3);
  expect_equal(
      seen[0].message,
      "aclnnTest on stream 1 of device 0 reads memory that aclrtMemsetAsync on the default "
      "stream of device 0 may still be writing. Make stream 1 of device 0 wait for the "
      "default stream of device 0: call aclrtRecordEvent, then aclrtStreamWaitEvent.");
  expect_equal(warnings().size(), 1);
}

TEST(race_in_strict_mode_fails_and_writes_nothing) {
  set_variable("HOSTNPU_STRICT", "1");
  open_device();
  char* const memory = device_memory(1);
  aclrtStream side = new_stream();
  ok(aclrtMemsetAsync(memory, 1, 'a', 1, nullptr));
  refused(write(memory, side), ACL_ERROR_FAILURE, "race: aclrtMemsetAsync on stream 1");
  refused(aclrtMemset(memory, 1, 'b', 1), ACL_ERROR_FAILURE, "aclrtSynchronizeStream");
  ok(aclrtSynchronizeStream(nullptr));
  expect_equal(download(memory, 1), "a");
  ok(write(memory, side));
  expect(take_races() == 2 && warnings().empty());
}

TEST(race_is_found_however_much_was_launched_in_between) {
  open_device();
  char* const memory = device_memory(4096);
  ok(write(memory, nullptr));
  for (size_t step = 0; step < 10 * runtime::kMaxAccessesPerLog; ++step) {
    ok(write(memory + 1 + (step % 1000), nullptr));
  }
  ok(write(memory, new_stream()));
  expect_equal(take_races(), 1);
}

TEST(race_is_not_inherited_with_a_streams_slot_or_an_allocations_address) {
  open_device();
  char* memory = device_memory(1);
  for (int round = 0; round < 3; ++round) {
    aclrtStream stream = new_stream();
    ok(write(memory, stream));
    ok(aclrtDestroyStream(stream));
  }
  ok(write(memory, nullptr));
  ok(aclrtFree(memory));
  memory = device_memory(1);
  ok(write(memory, new_stream()));
  expect_equal(take_races(), 0);
  ok(write(memory, nullptr));
  expect_equal(take_races(), 1);
}

TEST(race_covers_the_workspace) {
  open_device();
  const runtime::Task task{"aclnnTest", runtime::TaskKind::Operator, {}, {}, device_memory(8), 8};
  for (aclrtStream stream : {aclrtStream{}, aclrtStream{}, new_stream()}) {
    runtime::submit(stream, task);
  }
  expect_equal(take_races(), 1);
}

TEST(race_checker_forgets_a_retired_range_and_nothing_else) {
  open_device();
  char* const memory = device_memory(2);
  aclrtStream side = new_stream();
  Gate gate(side);
  ok(write(memory, side));
  ok(write(memory + 1, side));
  aclrtEvent event = recorded_event(side);
  bool done = true;
  ok(hostnpuRetireAccesses(memory, 1, event, &done));
  expect(!done);
  gate.open();
  ok(hostnpuAwaitTurn(side));
  ok(hostnpuRetireAccesses(memory, 1, event, &done));
  expect(done);
  ok(write(memory, nullptr));
  expect_equal(take_races(), 0);
  ok(write(memory + 1, nullptr));
  expect_equal(take_races(), 1);
}

TEST(pinned_download_may_be_touched_only_after_a_wait) {
  open_device();
  for (const size_t bytes : {size_t{1}, size_t{5000}, 3 * kMiB}) {
    char* const memory = device_memory(bytes);
    char* const pinned = pinned_memory(bytes);
    ok(aclrtMemset(memory, bytes, 'd', bytes));
    for (const size_t offset : {size_t{0}, bytes - 1}) {
      copy(pinned, memory, bytes);
      expect_equal(take_races(), 0);
      expect_equal(load(pinned + offset), 'd');
      ok(aclrtSynchronizeStream(nullptr));
      expect_contains(findings().at(0).message, "read or wrote pinned memory");
      expect_equal(take_races(), 1);
    }
    copy(pinned, memory, bytes);
    ok(aclrtSynchronizeEvent(recorded_event(nullptr)));
    pinned[0] = load(pinned + bytes - 1);
    expect_equal(take_races(), 0);
  }
}

TEST(pinned_download_can_still_be_given_to_a_system_call) {
  open_device();
  char* const memory = device_memory(2);
  char* const pinned = pinned_memory(2);
  upload(memory, "io");
  copy(pinned, memory, 2);
  std::array<int, 2> ends{};
  expect_equal(pipe(ends.data()), 0);
  expect_equal(::write(ends[1], pinned, 2), 2);
  for (const int end : ends) close(end);
  expect_equal(take_races(), 1);
}

TEST(pinned_upload_may_be_read_but_not_written) {
  open_device();
  char* const memory = device_memory(kMiB);
  char* const pinned = pinned_memory(kMiB);
  pinned[0] = pinned[777'777] = 0;
  copy(memory, pinned, kMiB);
  expect_equal(load(pinned), 0);
  expect_equal(take_races(), 0);
  pinned[777'777] = 1;
  copy(memory, pinned, kMiB);
  expect_equal(warnings().size(), 1);
  ok(aclrtSynchronizeStream(nullptr));
  pinned[0] = 1;
  expect_equal(take_races(), 1);
}

TEST(pinned_memory_beside_a_transfer_is_free_to_use) {
  open_device();
  const size_t page = sysconf(_SC_PAGESIZE);
  char* const memory = device_memory(8 * page);
  char* const pinned = pinned_memory(8 * page);
  char* const neighbour = pinned_memory(page);
  // Neighbouring pages exist but are not mapped, so reading them makes the kernel map around them.
  copy(pinned, memory, 8 * page);
  copy(neighbour, memory, page);
  ok(aclrtSynchronizeStream(nullptr));
  const size_t begin = (2 * page) + 10;
  const size_t end = (5 * page) + 10;
  copy(pinned + begin, memory, end - begin);
  for (char* const beside : {pinned, pinned + begin - 1, pinned + end, neighbour}) {
    *beside = static_cast<char>(load(beside) + 1);
  }
  expect_equal(take_races(), 0);
  pinned[end - 1] = 'x';
  expect_equal(take_races(), 1);
}

TEST(pinned_padding_lets_the_last_page_be_watched) {
  open_device();
  char* const pinned = pinned_memory(512);
  ok(hostnpuSetPinnedExtent(pinned, 12));
  copy(pinned, device_memory(12), 12);
  load(pinned);
  expect_equal(take_races(), 1);
}

TEST(pinned_memory_may_pass_from_one_transfer_to_the_next) {
  open_device();
  char* const first = device_memory(4);
  char* const second = device_memory(4);
  char* const pinned = pinned_memory(4);
  upload(second, "data");
  copy(first, pinned, 4);
  copy(pinned, second, 4);
  copy(first, pinned, 4);
  ok(aclrtMemsetAsync(pinned, 4, 'x', 4, nullptr));
  expect_equal(take_races(), 0);
  copy(device_memory(4), pinned, 4, new_stream());
  expect_equal(take_races(), 1);
}

TEST(pinned_memory_may_be_used_by_a_host_function_in_its_turn) {
  open_device();
  char* const memory = device_memory(1);
  char* const pinned = pinned_memory(1);
  upload(memory, "a");
  for (int round = 0; round < 3; ++round) {
    copy(pinned, memory, 1);
    ok(aclrtLaunchHostFunc(nullptr, [](void* letter) { ++*static_cast<char*>(letter); }, pinned));
    copy(memory, pinned, 1);
  }
  ok(aclrtSynchronizeStream(nullptr));
  expect_equal(download(memory, 1), "d");
  expect_equal(take_races(), 0);
}

TEST(pinned_race_in_strict_mode_fails_the_next_synchronisation) {
  set_variable("HOSTNPU_STRICT", "1");
  open_device();
  char* const pinned = pinned_memory(1);
  copy(device_memory(1), pinned, 1);
  *pinned = 1;
  refused(aclrtSynchronizeDevice(), ACL_ERROR_FAILURE, "wrote pinned memory");
  ok(aclrtSynchronizeDevice());
}

}  // namespace
}  // namespace hostnpu::test
