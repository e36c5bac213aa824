#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

hostnpuOperand word_at(const void* address, hostnpuAccess access) {
  return {address, 4, ACL_INT32, 0, nullptr, nullptr, access};
}

hostnpuHold* hold_word(const void* address, hostnpuAccess access) {
  const hostnpuOperand operand = word_at(address, access);
  hostnpuHold* hold = nullptr;
  ok(hostnpuHoldMemory(&operand, 1, &hold));
  return hold;
}

TEST(hold_delays_what_conflicts_with_it) {
  open_device();
  char* const memory = device_memory(8);
  const hostnpuOperand read = word_at(memory, HOSTNPU_ACCESS_READ);
  const std::vector<std::function<void()>> uses{
      [&] { launch(nullptr, {bytes_at(memory + 3, 2, Access::Read)}); },
      [&] { download(memory, 8); },
      [&] { ok(hostnpuAwaitHolds(&read, 1)); },
      [&] { ok(hostnpuDeclareHostLaunch("f", &read, 1, nullptr)); },
      [&] { ok(aclrtSynchronizeDevice()); },
  };
  for (const auto& use : uses) {
    hostnpuHold* const hold = hold_word(memory, HOSTNPU_ACCESS_WRITE);
    std::atomic<bool> released = false;
    std::thread holder([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      released = true;
      hostnpuReleaseHold(hold);
    });
    use();
    const bool waited = released;
    holder.join();
    expect(waited);
  }
  expect(!hostnpuAnyHold());
}

TEST(hold_lets_other_work_through) {
  open_device();
  char* const memory = device_memory(8);
  hostnpuHold* const hold = hold_word(memory, HOSTNPU_ACCESS_READ);
  launch(nullptr, {bytes_at(memory, 4, Access::Read), bytes_at(memory + 4, 4, Access::Write)});
  ok(aclrtSynchronizeStream(nullptr));
  expect(hostnpuAnyHold());
  expect_equal(in_child([] { expect(!hostnpuAnyHold()); }), 0);
  ok(hostnpuReleaseHold(hold));
  refused(hostnpuReleaseHold(hold), ACL_ERROR_RT_PARAM_INVALID, "destroyed");
}

}  // namespace
}  // namespace hostnpu::test
