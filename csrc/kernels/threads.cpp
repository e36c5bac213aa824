#include "kernels/threads.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace hostnpu::kernels {
namespace {

int usable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

// Waking a thread takes as long as a small kernel, and kernels come in quick succession.
template <class Ready>
void spin_briefly_until(const Ready& ready) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!ready() && std::chrono::steady_clock::now() < end) {
  }
}

// Serves one caller at a time, with equal shares. Never destroyed: its threads sleep until exit.
// Any thread takes the next share, so the caller does not wait for one that has no CPU.
class Pool {
 public:
  Pool() : shares_(usable_cpus()) {
    for (int helper = 1; helper < shares_; ++helper) std::thread(&Pool::serve, this).detach();
  }

  // False if the pool is taken, or if its threads stayed behind in the parent of a fork.
  bool try_run(int64_t count, RangeBody body, void* context) {
    if (owner_ != getpid() || busy_.exchange(true)) return false;
    {
      const std::lock_guard lock(mutex_);
      job_ = {count, body, context};
      unfinished_ = shares_;
      untaken_ = shares_;
    }
    started_.notify_all();
    run_shares();
    wait(finished_, [&] { return unfinished_ == 0; });
    busy_ = false;
    return true;
  }

 private:
  struct Job {
    int64_t count;
    RangeBody body;
    void* context;
  };

  template <class Ready>
  void wait(std::condition_variable& change, const Ready& ready) {
    spin_briefly_until(ready);
    if (ready()) return;
    std::unique_lock lock(mutex_);
    change.wait(lock, ready);
  }

  void run_shares() {
    for (int left = untaken_; left > 0;) {
      if (!untaken_.compare_exchange_weak(left, left - 1)) continue;
      const int64_t size = (job_.count + shares_ - 1) / shares_;
      const int64_t begin = (shares_ - left) * size;
      if (begin < job_.count) job_.body(job_.context, begin, std::min(begin + size, job_.count));
      if (--unfinished_ == 0) {
        const std::lock_guard lock(mutex_);
        finished_.notify_one();
      }
      left = untaken_;
    }
  }

  [[noreturn]] void serve() {
    while (true) {
      wait(started_, [&] { return untaken_ > 0; });
      run_shares();
    }
  }

  const int shares_;
  const pid_t owner_ = getpid();
  std::atomic<bool> busy_ = false;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  Job job_{};
  std::atomic<int> untaken_ = 0;
  std::atomic<int> unfinished_ = 0;
};

std::atomic<ParallelFor> installed_hook = nullptr;
std::atomic<int> hook_users = 0;

}  // namespace

void set_parallel_for(ParallelFor hook) { installed_hook = hook; }

bool workers_may_sleep() { return hook_users.load(std::memory_order_relaxed) > 1; }

void run_parallel(int64_t count, RangeBody body, void* context) {
  if (const ParallelFor hook = installed_hook.load(std::memory_order_acquire)) {
    [[maybe_unused]] thread_local const int number = ++hook_users;
    hook(count, body, context);
    return;
  }
  static auto* const pool = new Pool;
  if (!pool->try_run(count, body, context)) body(context, 0, count);
}

}  // namespace hostnpu::kernels
