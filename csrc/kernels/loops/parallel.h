#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>

#include "kernels/threads.h"

namespace hostnpu::kernels {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// This thread's instance of some buffers. They stand for the chip's on-core memory, so their size
// must be fixed: what grows with the problem belongs in the workspace.
template <class Buffers>
Buffers& on_core() {
  thread_local const auto own = std::make_unique_for_overwrite<Buffers>();
  return *own;
}

// The same, where a thread needs several at once. They would not fit a small stack.
template <class Buffer>
class Borrowed {
 public:
  Borrowed() : spares_(on_core<Spares>()), node_(std::move(spares_)) {
    if (!node_) node_ = std::make_unique_for_overwrite<Node>();
    spares_ = std::move(node_->next);
  }
  ~Borrowed() {
    node_->next = std::move(spares_);
    spares_ = std::move(node_);
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;

  auto* data() const { return node_->buffer.data(); }

 private:
  struct Node {
    alignas(64) Buffer buffer;
    std::unique_ptr<Node> next;
  };
  using Spares = std::unique_ptr<Node>;

  Spares& spares_;
  std::unique_ptr<Node> node_;
};

// Below about this many simple element operations, waking a thread costs more than it saves.
inline constexpr int64_t kGrain = 32768;

// Calls body(begin, end) on ranges that cover [0, count), where one index is worth `cost` simple
// element operations. The ranges depend on the thread count, so results must not depend on them.
// The first exception is rethrown once all ranges have ended.
template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  const int64_t chunk = ceil_div(kGrain, std::max<int64_t>(cost, 1));
  if (count < 2 * chunk) {
    if (count > 0) body(int64_t{0}, count);
    return;
  }
  struct Job {
    const Body& body;
    int64_t count;
    int64_t chunks;
    std::atomic_flag failed{};
    std::exception_ptr error{};

    // Spreads the remainder over the first chunks.
    int64_t start(int64_t index) const {
      return index * (count / chunks) + std::min(index, count % chunks);
    }
  } job{body, count, count / chunk};
  const RangeBody run = [](void* context, int64_t begin, int64_t end) {
    auto& job = *static_cast<Job*>(context);
    try {
      if (begin < end) job.body(job.start(begin), job.start(end));
    } catch (...) {
      if (!job.failed.test_and_set()) job.error = std::current_exception();
    }
  };
  run_parallel(job.chunks, run, &job);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace hostnpu::kernels
