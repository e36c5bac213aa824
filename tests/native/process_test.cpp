#include <atomic>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

void keep_busy(const std::stop_token& stop) {
  aclrtSetDevice(0);
  aclrtStream stream = new_stream();
  while (!stop.stop_requested()) {
    char* const memory = device_memory(64);
    launch(stream, {bytes_at(memory, 64, Access::Write)});
    aclrtSynchronizeStream(stream);
    aclrtFree(memory);
  }
}

TEST(fork_leaves_the_child_a_working_runtime_whatever_other_threads_do) {
  open_device();
  const std::jthread busy(keep_busy);
  for (int child = 0; child < 20; ++child) {
    expect_equal(in_child([] {
                   char* const memory = device_memory(2);
                   ok(aclrtMemsetAsync(memory, 2, 'c', 2, nullptr));
                   aclrtSynchronizeDevice();  // It may report the other thread's lost task.
                   expect_equal(download(memory, 2), "cc");
                 }),
                 0);
  }
}

TEST(fork_turns_unfinished_work_into_a_fault_of_the_child) {
  open_device();
  const Gate gate(nullptr);
  expect_equal(in_child([] {
                 refused(aclrtSynchronizeStream(nullptr), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                         "forked");
                 ok(aclrtSynchronizeStream(nullptr));
               }),
               0);
}

TEST(fork_keeps_the_childs_writes_from_the_parent) {
  static char* pinned = nullptr;
  static char* memory = nullptr;
  open_device();
  pinned = pinned_memory(4);
  memory = device_memory(4);
  std::string_view("mine").copy(pinned, 4);
  upload(memory, "mine");
  expect_equal(in_child([] {
                 pinned[0] = 'f';
                 ok(aclrtMemcpy(memory, 4, pinned, 4, ACL_MEMCPY_HOST_TO_DEVICE));
                 expect_equal(download(memory, 4), "fine");
                 upload(memory, "back");
                 ok(aclrtMemcpyAsync(pinned, 4, memory, 4, ACL_MEMCPY_DEFAULT, nullptr));
                 ok(aclrtSynchronizeStream(nullptr));
                 expect_equal(std::string(pinned, 4), "back");
                 ok(aclrtFreeHost(pinned));
                 std::memset(pinned_memory(4), 'x', 4);
               }),
               0);
  expect_equal(std::string(pinned, 4), "mine");
  expect_equal(download(memory, 4), "mine");
}

TEST(fork_then_exit_is_clean_with_work_queued_and_threads_alive) {
  expect_equal(in_child([] {
                 open_device();
                 const Gate gate(nullptr);
                 launch(nullptr, {bytes_at(device_memory(8), 8, Access::Write)});
                 std::thread(keep_busy, std::stop_token{}).detach();
                 std::this_thread::sleep_for(std::chrono::milliseconds(10));
                 std::exit(0);
               }),
               0);
}

TEST(footprint_stays_flat_over_a_million_launches) {
  open_device();
  constexpr size_t kBytes = 64 * kMiB;
  char* const memory = device_memory(kBytes);
  aclrtStream side = new_stream();
  size_t settled = 0;
  // Never the same range twice and never a synchronisation: the most there is to remember.
  for (size_t step = 0; step < 1'000'000; ++step) {
    if (step == 100'000) settled = resident_bytes();
    launch(step % 10'000 == 0 ? side : nullptr,
           {bytes_at(memory + (step * 64), 32, Access::Read),
            bytes_at(memory + (step * 64) + 32, 32, Access::Write)});
  }
  expect(resident_bytes() < settled + kMiB);
  expect(findings().empty());
}

}  // namespace
}  // namespace hostnpu::test
