#include "runtime/stream.h"

#include <atomic>

#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

// Streams whose hold has ended. A list and not a recursion, since waits can form long chains.
auto& scheduled = *new std::vector<std::shared_ptr<Stream>>;

std::atomic<int> faulty_streams = 0;

thread_local int holds_of_this_thread = 0;

}  // namespace

HoldingStream::HoldingStream() { ++holds_of_this_thread; }
HoldingStream::~HoldingStream() { --holds_of_this_thread; }

Stream::~Stream() {
  if (fault_) --faulty_streams;
}

void Stream::open(StreamName name, size_t slot) {
  finished_ = host_clock[slot];
  timeline = {name, slot, finished_, {}};
}

void Stream::check_room() const {
  if (state_ == State::Idle || queue_.size() < kMaxQueuedTasks) return;
  fail(Status::NoResource, timeline.name, " is blocked, and already has the limit of ",
       kMaxQueuedTasks, " tasks waiting");
}

void Stream::proceed(Lock& lock, Progress progress) {
  drain(lock, progress);
  if (!scheduled.empty()) run_scheduled(lock);
}

void Stream::drain(Lock& lock, Progress progress) {
  while (progress == Progress::Done) {
    finish(finished_ + 1);
    if (queue_.empty()) break;
    const std::unique_ptr<Task> task = std::move(queue_.front());
    queue_.pop_front();
    progress = task->start(lock, *this, finished_ + 1);
  }
  state_ = progress == Progress::Done ? State::Idle : State::Held;
  if (state_ == State::Held) progressed_.notify();
}

void Stream::finish(Tick tick) {
  finished_ = tick;
  progressed_.notify();
  if (dependents_.empty()) return;
  std::erase_if(dependents_, [&](const Dependent& dependent) {
    if (dependent.until <= tick) dependent.stream->schedule_if_held_at(dependent.held_at);
    return dependent.until <= tick;
  });
}

void Stream::schedule_if_held_at(Tick tick) {
  if (state_ != State::Held || finished_ + 1 != tick) return;  // The task was abandoned.
  scheduled.push_back(shared_from_this());
  state_ = State::Running;
}

void Stream::run_scheduled(Lock& lock) {
  while (!scheduled.empty()) {
    const std::shared_ptr<Stream> stream = std::move(scheduled.back());
    scheduled.pop_back();
    stream->drain(lock, Progress::Done);
  }
}

void Stream::release(Lock& lock, Tick tick) {
  schedule_if_held_at(tick);
  run_scheduled(lock);
}

Progress Stream::hold_until(Stream& other, Tick other_tick) {
  if (other.has_finished(other_tick)) return Progress::Done;
  other.dependents_.push_back({shared_from_this(), finished_ + 1, other_tick});
  return Progress::Held;
}

void Stream::await_rest(Lock& lock) {
  const auto alive = shared_from_this();
  progressed_.wait(lock, {}, [&] { return !running(); });
}

void Stream::check_may_wait() const {
  if (state_ != State::Held || holds_of_this_thread == 0) return;
  fail(Status::InvalidParam, "a host function or blocking callback must not wait for ",
       timeline.name, ", which may be waiting for it");
}

bool Stream::await(Lock& lock, Tick tick, Deadline deadline) {
  if (has_finished(tick)) return true;
  check_may_wait();
  const auto alive = shared_from_this();
  return progressed_.wait(lock, deadline, [&] { return has_finished(tick); });
}

void Stream::abandon_queue(Lock& lock) {
  await_rest(lock);
  queue_.clear();
  state_ = State::Idle;
  finish(timeline.now);
  run_scheduled(lock);
}

void Stream::abandon_queue_after_fork() {
  progressed_.forget_waiters();
  scheduled.clear();
  dependents_.clear();
  subscriber.reset();
  if (state_ == State::Idle) return;
  set_fault(timeline.now, "the process forked while the stream had unfinished tasks");
  queue_.clear();
  state_ = State::Idle;
  finished_ = timeline.now;
}

void Stream::set_fault(Tick tick, std::string message) {
  if (!fault_) ++faulty_streams;
  if (!fault_ || tick < fault_->tick) fault_ = Fault{tick, std::move(message)};
}

bool Stream::any_fault() { return faulty_streams.load(std::memory_order_relaxed) != 0; }

void Stream::throw_fault(Tick up_to) {
  if (!fault_ || fault_->tick > up_to) return;
  const std::string message = std::move(fault_->message);
  fault_.reset();
  --faulty_streams;
  fail(Status::KernelFault, "a task failed on ", timeline.name, ": ", message);
}

}  // namespace hostnpu::runtime
