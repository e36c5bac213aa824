// Started calls as c10d's handle. Inline, as each file with c10d's headers is slow to build.
#pragma once

#include <c10/core/StreamGuard.h>

#include <algorithm>
#include <memory>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <utility>
#include <vector>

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

  // The host does wait, so that a failure is raised here. But on a card only the current stream
  // would, except for a barrier or with a timeout, and the program may rely on no more.
  bool wait(Timeout timeout) override {
    const bool bounded = timeout > kNoTimeout;
    for (const auto& operation : operations_) {
      TORCH_CHECK_WITH(DistBackendError, !bounded || operation->has_ended(timeout),
                       "hccl: wait() timed out after ", timeout.count(), " ms");
    }
    if (const std::exception_ptr error = failure()) std::rethrow_exception(error);
    for (const auto& operation : operations_) {
      operation->order_current_stream();
      if (bounded || opType_ == c10d::OpType::BARRIER) operation->order_host();
    }
    c10d::Work::synchronize();
    return true;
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
    if (const std::exception_ptr error = failure()) {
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
  bool has_ended() const {
    return std::ranges::all_of(operations_, [](const auto& each) { return each->has_ended(); });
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
