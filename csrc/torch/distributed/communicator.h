// Runs the calls of one process group on streams of its own, and lets other streams wait for them.
#pragma once

#include <c10/core/Stream.h>

#include <atomic>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "torch/collectives/launch.h"
#include "torch/device/event.h"
#include "torch/distributed/tensor_collective.h"

namespace hostnpu::backend::hccl {

// How a call ended. The lane sets it before it releases the hold.
struct Outcome {
  std::exception_ptr failure;
  std::atomic<bool> reported = false;
};

// A call that has been started.
class Operation {
 public:
  Operation(c10::Stream stream, std::vector<at::Tensor> tensors, Launched launched,
            std::shared_ptr<Outcome> outcome);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  c10::Stream stream() const { return stream_; }

  // Whether the transfer has ended, well or not, within `patience`. Orders nothing.
  bool has_ended(Timeout patience = {}) const;

  void await_end() const;

  // Waits for the end, and gives the failure or null. Orders nothing.
  std::exception_ptr finish();

  // Makes the current stream come after the call, and returns at once. A failure that comes later
  // is a fault of that stream.
  void order_current_stream();
  void order_host() const;

  // Whether the program has relied on it, so that it must not be cancelled.
  bool is_awaited() const { return awaited_; }

 private:
  c10::Stream stream_;
  Event event_;
  std::vector<at::Tensor> tensors_;  // Kept from reuse until the call has been waited for.
  hostnpuHold* hold_;
  std::shared_ptr<Outcome> outcome_;
  std::shared_future<void> end_;
  bool captured_;
  std::atomic<bool> awaited_ = false;
};

class Communicator {
 public:
  Communicator(Membership group, std::unique_ptr<Transport> transport);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  std::shared_ptr<Operation> start(TensorCollective& call, Timeout timeout);

  // Keeps the reason for the ranks that may be waiting in a collective that was refused here.
  void note_refusal(std::string_view reason);

  // Lets the calls that were waited for end, and gives the others up to `patience`. Then aborts.
  void close(Timeout patience);

  // Cancels the calls under way, and refuses new ones.
  void abort();

 private:
  c10::Stream stream_for(c10::DeviceIndex device, int peer);

  std::shared_ptr<Exchange> exchange_;

  std::mutex mutex_;
  std::map<std::pair<c10::DeviceIndex, int>, c10::Stream> streams_;
  std::list<std::shared_ptr<Operation>> under_way_;
  std::string refusal_;
};

}  // namespace hostnpu::backend::hccl
