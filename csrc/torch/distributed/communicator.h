// Runs the calls of one group: on a stream for the program, and on a thread in fact.
//
// A call is declared on the group's stream when it is made, which is what traces and the race
// checker see. Its data moves later, on a lane, because the host must not wait for other ranks
// unless the program does. Meanwhile the runtime holds back whatever touches the same memory, so
// even a program that forgets to wait gets its answer in program order.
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

#include "torch/device/event.h"
#include "torch/distributed/agreement.h"
#include "torch/distributed/call.h"
#include "torch/distributed/lanes.h"

namespace hostnpu::backend::hccl {

// A call that has been started.
class Operation {
 public:
  Operation(c10::Stream stream, std::vector<at::Tensor> tensors, std::shared_future<void> outcome);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  c10::Stream stream() const { return stream_; }

  // Whether the transfer has ended, well or not, within `patience`. Orders nothing.
  bool has_ended(Timeout patience = {}) const;

  // Waits for the end, and gives the failure or null. Orders nothing.
  std::exception_ptr finish();

  // Make the current stream, or the host, come after the call.
  void order_current_stream() const;
  void order_host() const;

 private:
  c10::Stream stream_;
  Event event_;
  std::vector<at::Tensor> tensors_;  // Kept from reuse until the transfer has ended.
  std::shared_future<void> outcome_;
  std::atomic<bool> finished_ = false;
};

class Communicator {
 public:
  Communicator(Membership group, std::unique_ptr<Transport> transport);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  std::shared_ptr<Operation> start(Call call, Timeout timeout);

  // Keeps the reason for the ranks that may be waiting in a collective that was refused here.
  void note_refusal(std::string_view reason);

  // Gives the calls under way up to `patience` to end, then cancels them and refuses new ones.
  void close(Timeout patience);

 private:
  c10::Stream stream_for(c10::DeviceIndex device, int peer);
  void run(const Plan& plan, bool paired, std::string_view refusal, Timeout timeout);
  void transfer(const Plan& plan, Timeout timeout);
  void fail(std::string reason);
  void check_health(const std::string& name);

  Membership group_;
  std::unique_ptr<Transport> transport_;
  Lanes lanes_;

  std::mutex mutex_;
  std::map<std::pair<c10::DeviceIndex, int>, c10::Stream> streams_;
  std::list<std::shared_ptr<Operation>> under_way_;
  std::string refusal_;
  std::string failure_;  // After one, the ranks may be out of step for good.
};

}  // namespace hostnpu::backend::hccl
