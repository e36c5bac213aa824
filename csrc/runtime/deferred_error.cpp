#include "runtime/deferred_error.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>
#include <string>

#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

std::atomic<const char*> queue_thread_name = nullptr;

std::mutex deferring;
std::atomic<Status> deferred_status = Status::Success;
std::array<char, kMaxMessageBytes> deferred_message;

}  // namespace

void defer_error(Status status, std::string_view message) noexcept {
  const std::lock_guard lock(deferring);
  if (deferred_status != Status::Success) return;
  deferred_message[message.copy(deferred_message.data(), deferred_message.size() - 1)] = '\0';
  deferred_status = status;
}

void throw_deferred_error() {
  if (deferred_status == Status::Success) return;
  const std::lock_guard lock(deferring);
  const Status status = deferred_status.exchange(Status::Success);
  if (status != Status::Success) fail(status, "an earlier call failed: ", deferred_message.data());
}

void set_queue_thread_name(const char* name) { queue_thread_name = name; }

bool has_queue_threads() { return queue_thread_name.load(std::memory_order_relaxed) != nullptr; }

bool is_queue_thread() noexcept {
  std::array<char, 16> name{};
  return has_queue_threads() && pthread_getname_np(pthread_self(), name.data(), name.size()) == 0 &&
         std::string_view(name.data()) == queue_thread_name.load();
}

}  // namespace hostnpu::runtime
