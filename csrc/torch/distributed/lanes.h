// Queues of jobs that block. The jobs of one lane run in order, and no lane holds up another.
#pragma once

#include <cstdint>
#include <future>
#include <memory>

namespace hostnpu::backend::hccl {

class Lanes {
 public:
  Lanes();

  // The job still runs if this object is destroyed first.
  void post(int64_t lane, std::packaged_task<void()> job);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hostnpu::backend::hccl
