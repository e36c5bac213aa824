#include "runtime/stream.h"

#include <atomic>
#include <cstdio>

#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

// Streams whose wait has ended. A list and not a recursion, since waits can form long chains.
auto& woken = *new std::vector<std::shared_ptr<Stream>>;

std::atomic<int> faulty_streams = 0;

thread_local int blocks_of_this_thread = 0;

}  // namespace

BlockingStream::BlockingStream() { ++blocks_of_this_thread; }
BlockingStream::~BlockingStream() { --blocks_of_this_thread; }

Stream::~Stream() {
  if (fault_) --faulty_streams;
}

void Stream::open(StreamName name, size_t slot) {
  finished_ = host_clock[slot];
  timeline = {name, slot, finished_, {}};
}

void Stream::await_room_in_queue(Lock& lock, bool will_free) {
  const auto has_room = [&] { return queue_.size() < kMaxQueuedTasks; };
  if (has_room()) return;
  if (will_free) {
    check_may_wait();
    const auto alive = shared_from_this();
    progressed_.wait(lock, {}, has_room);
    return;
  }
  fail(Status::NoResource, timeline.name, " is blocked, and already has the limit of ",
       kMaxQueuedTasks, " tasks waiting");
}

void Stream::proceed(Lock& lock, Progress progress) {
  drain(lock, progress);
  if (!woken.empty()) run_woken(lock);
}

void Stream::drain(Lock& lock, Progress progress) {
  while (progress == Progress::Done) {
    finish(finished_ + 1);
    if (queue_.empty()) break;
    const std::unique_ptr<Queued> job = std::move(queue_.front());
    queue_.pop_front();
    progress = job->start(lock, *this, finished_ + 1);
  }
  state_ = progress == Progress::Done ? State::Idle : State::Blocked;
  if (state_ == State::Blocked) progressed_.notify();
}

void Stream::finish(Tick tick) {
  finished_ = tick;
  progressed_.notify();
  if (dependents_.empty()) return;
  std::erase_if(dependents_, [&](const Dependent& dependent) {
    if (dependent.until > tick) return false;
    pass_late_order(*dependent.stream, dependent.until);
    dependent.stream->wake(dependent.blocked_at);
    return true;
  });
}

void Stream::pass_late_order(Stream& waiter, Tick awaited) const {
  if (awaited <= late_until) waiter.timeline.waited.join(timeline.waited);
}

void Stream::wake(Tick tick) {
  if (state_ != State::Blocked || finished_ + 1 != tick) return;  // The task was abandoned.
  woken.push_back(shared_from_this());
  state_ = State::Running;
}

void Stream::run_woken(Lock& lock) {
  while (!woken.empty()) {
    const std::shared_ptr<Stream> stream = std::move(woken.back());
    woken.pop_back();
    stream->drain(lock, Progress::Done);
  }
}

void Stream::unblock(Lock& lock, Tick tick) {
  wake(tick);
  run_woken(lock);
}

Progress Stream::block_until(Stream& other, Tick other_tick) {
  if (other.has_finished(other_tick)) {
    other.pass_late_order(*this, other_tick);
    return Progress::Done;
  }
  other.dependents_.push_back({shared_from_this(), finished_ + 1, other_tick});
  return Progress::Blocked;
}

void Stream::await_rest(Lock& lock) {
  const auto alive = shared_from_this();
  progressed_.wait(lock, {}, [&] { return !running(); });
}

void Stream::check_may_wait() const {
  if (state_ != State::Blocked || blocks_of_this_thread == 0) return;
  fail(Status::InvalidParam, "a host function or blocking callback must not wait for ",
       timeline.name, ", which may be waiting for it");
}

bool Stream::await(Lock& lock, Tick tick, Deadline deadline) {
  if (has_finished(tick)) return true;
  check_may_wait();
  const auto alive = shared_from_this();
  const auto done = [&] { return has_finished(tick); };
  // Another thread may still record the event, so a long wait is no error.
  const auto suspicious = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  if (!deadline && checks_late() && !progressed_.wait(lock, suspicious, done) && checks_late()) {
    const std::string hint = concat(
        timeline.name,
        " has waited 10 seconds for an external event. Each replay needs a record of its events. "
        "With auto_dispatch_capture, that is one call of update() for each replay.");
    // PyTorch would keep a warning until the call returns.
    static_cast<void>(std::fprintf(stderr, "hostnpu: %s\n", hint.c_str()));
  }
  return progressed_.wait(lock, deadline, done);
}

void Stream::abandon_queue(Lock& lock) {
  await_rest(lock);
  queue_.clear();
  state_ = State::Idle;
  finish(timeline.now);
  run_woken(lock);
}

void Stream::abandon_queue_after_fork() {
  progressed_.forget_waiters();
  woken.clear();
  dependents_.clear();
  subscriber.reset();
  if (state_ == State::Idle) return;
  set_fault(timeline.now, "the process forked while the stream had unfinished tasks");
  queue_.clear();
  state_ = State::Idle;
  finished_ = timeline.now;
}

void Stream::set_fault(Tick tick, std::string message, Status status) {
  if (const auto replaying = trunk.lock()) {
    const Tick reached = std::min(replaying->finished_ + 1, replaying->timeline.now);
    return replaying->set_fault(reached, std::move(message), status);
  }
  if (!fault_) ++faulty_streams;
  if (!fault_ || tick < fault_->tick) fault_ = Fault{tick, std::move(message), status};
}

bool Stream::any_fault() { return faulty_streams.load(std::memory_order_relaxed) != 0; }

void Stream::throw_fault(Tick up_to) {
  if (!fault_ || fault_->tick > up_to) return;
  const Fault fault = std::move(*fault_);
  fault_.reset();
  --faulty_streams;
  fail(fault.status, "a task failed on ", timeline.name, ": ", fault.message);
}

}  // namespace hostnpu::runtime
