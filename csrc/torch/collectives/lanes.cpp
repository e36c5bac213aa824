#include "torch/collectives/lanes.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace hostnpu::backend::hccl {

// A lane and its thread exist only while in use, as a program may use any number of tags.
struct Lanes::State {
  static constexpr std::chrono::seconds kIdleLife{1};

  struct Lane {
    std::deque<std::function<void()>> jobs;
    std::condition_variable posted;
  };

  void serve(int64_t key) {
    std::unique_lock lock(mutex);
    Lane& lane = lanes[key];
    while (lane.posted.wait_for(lock, kIdleLife, [&] { return !lane.jobs.empty(); })) {
      std::function<void()> job = std::move(lane.jobs.front());
      lane.jobs.pop_front();
      lock.unlock();
      job();
      lock.lock();
    }
    lanes.erase(key);
  }

  std::mutex mutex;
  std::map<int64_t, Lane> lanes;
};

Lanes::Lanes() : state_(std::make_shared<State>()) {}

void Lanes::post(int64_t lane, std::function<void()> job) {
  const std::lock_guard lock(state_->mutex);
  if (!state_->lanes.contains(lane)) std::thread(&State::serve, state_, lane).detach();
  State::Lane& queue = state_->lanes[lane];
  queue.jobs.push_back(std::move(job));
  queue.posted.notify_one();
}

}  // namespace hostnpu::backend::hccl
