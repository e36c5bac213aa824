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

// Around each wait that blocks. The client lets go of a lock of its own here, such as Python's.
struct WaitHooks {
  void* (*before)() = [] { return static_cast<void*>(nullptr); };
  void (*after)(void*) = [](void*) {};
};
extern WaitHooks wait_hooks;

class Condition {
 public:
  // False if the deadline passed first.
  template <class Predicate>
  bool wait(Lock& lock, Deadline deadline, Predicate done) {
    bool in_time = true;
    // The lock is free during the hooks, so the condition may be false again after them.
    while (in_time && !done()) {
      lock.unlock();
      void* const state = wait_hooks.before();
      lock.lock();
      if (deadline) {
        in_time = variable_.wait_until(lock, *deadline, done);
      } else {
        variable_.wait(lock, done);
      }
      if (state == nullptr) break;
      const Unlocked unlocked(lock);
      wait_hooks.after(state);
    }
    return in_time;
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
