// Started calls as c10d's handle.
#pragma once

#include <c10/core/StreamGuard.h>

#include <algorithm>
#include <memory>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <utility>
#include <vector>

#include "torch/client/task.h"
#include "torch/device/options.h"
#include "torch/device/streams.h"
#include "torch/distributed/communicator.h"

namespace hostnpu::backend::hccl {

class Work final : public c10d::Work {
 public:
  using Operations = std::vector<std::shared_ptr<Operation>>;

  Work(int rank, c10d::OpType type, uint64_t sequence, Operations operations,
       std::vector<at::Tensor> results)
      : c10d::Work(rank, type),
        sequence_(sequence),
        operations_(std::move(operations)),
        results_(std::move(results)) {}

  // A program that has seen the end may rely on it, as after the query of an event.
  bool isCompleted() override {
    if (!has_ended()) return false;
    for (const auto& operation : operations_) operation->order_host();
    return true;
  }

  bool isSuccess() const override { return !exception(); }

  std::exception_ptr exception() const override { return has_ended() ? failure() : nullptr; }

  std::vector<at::Tensor> result() override { return results_; }

  uint64_t getSequencenumber() const override { return sequence_; }

  // As on a card, only the current stream waits. The host does too for a barrier, or under
  // TORCH_HCCL_BLOCKING_WAIT, which also makes the timeout count.
  bool wait(Timeout timeout) override {
    if (is_point_to_point() && timeout <= kNoTimeout && !is_stream_blocked()) raise_failure();
    const bool host_waits = options().blocking_wait || opType_ == c10d::OpType::BARRIER;
    const bool bounded = host_waits && timeout > kNoTimeout;
    for (const auto& operation : operations_) {
      TORCH_CHECK_WITH(DistBackendError, !bounded || operation->has_ended(timeout),
                       "hccl: wait() timed out after ", timeout.count(), " ms");
    }
    if (host_waits || has_ended()) raise_failure();
    for (const auto& operation : operations_) {
      operation->order_current_stream();
      if (host_waits) operation->order_host();
    }
    c10d::Work::synchronize();
    return true;
  }

  // For a call without async_op. Like any task it runs at once unless its stream is blocked, so
  // that a failure is raised by the call itself. The program may rely on no more than after `wait`.
  void complete() {
    if (!is_stream_blocked()) raise_failure();
    wait(kNoTimeout);
  }

  void synchronize() override { wait(kNoTimeout); }

  void blockCurrentStream() override { wait(kNoTimeout); }

  // As on a card, the future is complete at once and orders its users by events. So callbacks run
  // on the caller's thread, and may wait for further collectives.
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    std::vector<c10::Device> devices;
    for (const auto& operation : operations_) devices.push_back(operation->stream().device());
    auto future =
        c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(), std::move(devices));
    if (const std::exception_ptr error = is_stream_blocked() ? nullptr : take_failure()) {
      future->setError(error);
      return future;
    }
    c10::OptionalStreamGuard guard;
    if (!operations_.empty()) guard.reset_stream(operations_.back()->stream());
    for (const auto& operation : operations_) operation->order_current_stream();
    future->markCompleted(results_);
    return future;
  }

  const Operations& operations() const { return operations_; }

 private:
  // Its peer may never come, and then only this rank can say so.
  bool is_point_to_point() const {
    return opType_ == c10d::OpType::SEND || opType_ == c10d::OpType::RECV;
  }

  bool has_ended() const {
    return std::ranges::all_of(operations_, [](const auto& each) { return each->has_ended(); });
  }

  bool is_stream_blocked() const {
    return std::ranges::any_of(operations_, [](const auto& each) {
      return would_wait({}, current_stream(each->stream().device_index()));
    });
  }

  void raise_failure() const {
    if (const std::exception_ptr error = take_failure()) std::rethrow_exception(error);
  }

  // A program that has seen a failure knows that the call is over, and may use its tensors again.
  std::exception_ptr take_failure() const {
    const std::exception_ptr error = failure();
    if (error) {
      for (const auto& operation : operations_) operation->order_current_stream();
    }
    return error;
  }

  std::exception_ptr failure() const {
    std::exception_ptr first;
    for (const auto& operation : operations_) {
      const std::exception_ptr error = operation->finish();
      if (!first) first = error;
    }
    return first;
  }

  uint64_t sequence_;
  Operations operations_;
  std::vector<at::Tensor> results_;
};

}  // namespace hostnpu::backend::hccl
