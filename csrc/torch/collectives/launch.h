// Starts a call: as a task of a stream for the program, and on a thread in fact.
//
// The task is what traces and the race checker see. Its body only passes the work to a lane, a
// thread that may wait for other ranks. Until the lane is done, the task's hold blocks any stream
// that waits for the call or touches the same memory. So even a program that forgets to wait gets
// its answer in program order.
#pragma once

#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <string>

#include "torch/collectives/collective.h"
#include "torch/collectives/exchange.h"

namespace hostnpu::backend::hccl {

struct Launched {
  hostnpuHold* hold;
  std::shared_future<void> end;  // Ready at once if it is captured, since nothing is under way.
  bool captured;
};

// `refusal` is why this rank's previous collective was refused, or empty. The lane calls
// `on_failure` before it releases the hold.
Launched launch(const std::shared_ptr<Exchange>& exchange, Collective& call, aclrtStream stream,
                std::string refusal, Timeout timeout,
                std::function<void(std::exception_ptr)> on_failure);

}  // namespace hostnpu::backend::hccl
