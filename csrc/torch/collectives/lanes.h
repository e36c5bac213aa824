// A lane is a queue of jobs with a thread of its own. Its jobs run in order, and may block without
// delaying any other lane.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace hostnpu::backend::hccl {

class Lanes {
 public:
  Lanes();

  // The job still runs if this object is destroyed first.
  void post(int64_t lane, std::function<void()> job);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hostnpu::backend::hccl
