#include "kernels/threads.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace hostnpu::kernels {
namespace {

int usable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

// Serves one caller at a time, with equal shares. Never destroyed: its threads sleep until exit.
class Pool {
 public:
  Pool() : shares_(usable_cpus()) {
    for (int share = 1; share < shares_; ++share) std::thread(&Pool::serve, this, share).detach();
  }

  // False if the pool is taken, or if its threads stayed behind in the parent of a fork.
  bool try_run(int64_t count, RangeBody body, void* context) {
    if (owner_ != getpid() || busy_.exchange(true)) return false;
    {
      const std::lock_guard lock(mutex_);
      job_ = {count, body, context};
      pending_ = shares_ - 1;
      ++round_;
    }
    started_.notify_all();
    run_share(0);
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return pending_ == 0; });
    busy_ = false;
    return true;
  }

 private:
  struct Job {
    int64_t count;
    RangeBody body;
    void* context;
  };

  void run_share(int share) const {
    const int64_t size = (job_.count + shares_ - 1) / shares_;
    const int64_t begin = share * size;
    if (begin < job_.count) job_.body(job_.context, begin, std::min(begin + size, job_.count));
  }

  void serve(int share) {
    std::unique_lock lock(mutex_);
    for (uint64_t done = 0;; ++done) {
      started_.wait(lock, [&] { return round_ > done; });
      lock.unlock();
      run_share(share);
      lock.lock();
      if (--pending_ == 0) finished_.notify_one();
    }
  }

  const int shares_;
  const pid_t owner_ = getpid();
  std::atomic<bool> busy_ = false;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  Job job_{};
  uint64_t round_ = 0;
  int pending_ = 0;
};

std::atomic<ParallelFor> installed_hook = nullptr;

}  // namespace

void set_parallel_for(ParallelFor hook) { installed_hook = hook; }

void run_parallel(int64_t count, RangeBody body, void* context) {
  if (const ParallelFor hook = installed_hook.load(std::memory_order_acquire)) {
    hook(count, body, context);
    return;
  }
  static auto* const pool = new Pool;
  if (!pool->try_run(count, body, context)) body(context, 0, count);
}

}  // namespace hostnpu::kernels
