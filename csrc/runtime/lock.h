// One lock guards all of the runtime's bookkeeping. It is never held while a kernel, a copy or
// the program's own code runs. A function that takes a Lock needs it held, and one that takes it
// by mutable reference may release it for a while.
//
// The state under it is never destroyed, since other threads may still be at work during exit.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <new>
#include <optional>

namespace hostnpu::runtime {

using Lock = std::unique_lock<std::mutex>;

// Like all shared state, not inline: each API library hides its symbols, so it would get its own.
extern std::mutex runtime_mutex;

inline Lock lock_runtime() { return Lock(runtime_mutex); }

// Releases the lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(Lock& lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  Lock& lock_;
};

// Empty for a wait without end.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;

class Condition {
 public:
  // False if the deadline passed first.
  template <class Predicate>
  bool wait(Lock& lock, Deadline deadline, Predicate done) {
    if (deadline) return variable_.wait_until(lock, *deadline, done);
    variable_.wait(lock, done);
    return true;
  }

  void notify() { variable_.notify_all(); }

  // For the child of a fork, where waiters that stayed in the parent would block a notification.
  void forget_waiters() { new (&variable_) std::condition_variable; }

 private:
  std::condition_variable variable_;
};

inline int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace hostnpu::runtime
