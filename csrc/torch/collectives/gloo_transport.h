// The transport, on PyTorch's Gloo backend. Inline, as each file with c10d's headers is slow to
// build.
#pragma once

#include <ATen/ops/from_blob.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <utility>
#include <vector>

#include "torch/collectives/transport.h"

namespace hostnpu::backend::hccl {

class GlooTransport final : public Transport {
 public:
  explicit GlooTransport(c10::intrusive_ptr<c10d::Backend> gloo) : gloo_(std::move(gloo)) {}

  void exchange(std::span<const Message> sends, std::span<const Message> receives,
                Timeout timeout) override {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    const int self = gloo_->getRank();

    // Everything is posted before anything is awaited, so no order of messages can deadlock.
    Posted posted;
    for (const Message& message : receives) {
      if (message.peer == self || message.buffer.count == 0) continue;
      std::vector tensors{as_bytes(message.buffer)};
      posted.push_back(gloo_->recv(tensors, message.peer, message.channel));
    }
    for (const Message& message : sends) {
      if (message.peer == self) {
        deposit(message);
      } else if (message.buffer.count > 0) {
        std::vector tensors{as_bytes(message.buffer)};
        posted.push_back(gloo_->send(tensors, message.peer, message.channel));
      }
    }
    for (const Message& message : receives) {
      if (message.peer == self) collect(message, deadline);
    }
    await(posted, deadline);
  }

  void all_reduce(Buffer buffer, Combine combine, Timeout timeout) override {
    std::vector tensors{at::from_blob(buffer.data, {buffer.count}, buffer.dtype)};
    c10d::AllreduceOptions options;
    options.reduceOp = to_gloo(combine);
    options.timeout = timeout;
    gloo_->allreduce(tensors, options)->wait();
  }

  void abort() override {
    const std::lock_guard lock(mutex_);
    aborted_ = true;
    for (const Posted* posted : awaited_) {
      for (const auto& work : *posted) work->abort();
    }
    deposited_.notify_all();
  }

 private:
  using Posted = std::vector<c10::intrusive_ptr<c10d::Work>>;
  using Deadline = std::chrono::steady_clock::time_point;

  static constexpr const char* kAborted = "the process group was shut down";

  static at::Tensor as_bytes(Buffer buffer) {
    return at::from_blob(buffer.data, {static_cast<int64_t>(buffer.bytes())}, c10::kByte);
  }

  static c10d::ReduceOp::RedOpType to_gloo(Combine combine) {
    switch (combine) {
      case Combine::Product:
        return c10d::ReduceOp::PRODUCT;
      case Combine::Min:
        return c10d::ReduceOp::MIN;
      case Combine::Max:
        return c10d::ReduceOp::MAX;
      default:
        return c10d::ReduceOp::SUM;
    }
  }

  void await(const Posted& posted, Deadline deadline) {
    {
      const std::lock_guard lock(mutex_);
      TORCH_CHECK(!aborted_, kAborted);
      awaited_.push_back(&posted);
    }
    const auto leave = c10::make_scope_exit([&] {
      const std::lock_guard lock(mutex_);
      awaited_.remove(&posted);
    });
    for (const auto& work : posted) {
      const auto left = std::chrono::ceil<Timeout>(deadline - std::chrono::steady_clock::now());
      // To Gloo, a timeout of zero means its default one.
      const bool completed = work->wait(std::max(left, Timeout(1)));
      TORCH_CHECK(completed, kAborted);
    }
  }

  // Gloo does not connect a rank to itself, so such messages pass through a mailbox.
  void deposit(const Message& message) {
    const std::lock_guard lock(mutex_);
    const Buffer& buffer = message.buffer;
    mailbox_[message.channel].emplace_back(buffer.data, buffer.data + buffer.bytes());
    deposited_.notify_all();
  }

  void collect(const Message& message, Deadline deadline) {
    std::unique_lock lock(mutex_);
    auto& queue = mailbox_[message.channel];
    deposited_.wait_until(lock, deadline, [&] { return aborted_ || !queue.empty(); });
    TORCH_CHECK(!aborted_, kAborted);
    TORCH_CHECK(!queue.empty(), "timed out waiting for this rank's own matching call");
    std::ranges::copy(queue.front(), message.buffer.data);
    queue.pop_front();
  }

  c10::intrusive_ptr<c10d::Backend> gloo_;
  std::mutex mutex_;
  std::condition_variable deposited_;
  std::map<int, std::deque<std::vector<std::byte>>> mailbox_;
  std::list<const Posted*> awaited_;
  bool aborted_ = false;
};

}  // namespace hostnpu::backend::hccl
