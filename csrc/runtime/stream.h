// An ordered queue of tasks with no thread of its own.
//
// A task runs on the thread that submits it, unless the stream is busy. A stream is held by a task
// that waits for something else: a callback, or an event of a stream that is itself held. Tasks
// then queue up, and the thread that ends the hold runs them.
//
// Every member is used under the runtime's lock.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "runtime/lock.h"
#include "runtime/race/timeline.h"

namespace hostnpu::runtime {

enum class Progress : uint8_t { Done, Held };

struct Stream : std::enable_shared_from_this<Stream> {
  void* handle = nullptr;
  void* context = nullptr;
  Timeline timeline;
  bool stop_on_failure = false;
  std::optional<uint64_t> subscriber;  // The thread that runs its callbacks.

  ~Stream();

  // Starts the timeline where the slot's previous stream ended.
  void open(StreamName name, size_t slot);

  bool running() const { return state_ == State::Running; }
  bool has_finished(Tick tick) const { return finished_ >= tick; }

  // Throws if the queue is full. Call it before `enqueue`, and before anything that needs undoing.
  void check_room() const;

  // Makes `job` the next task. In its turn it is called as `Progress job(Lock&, Stream&, Tick)`,
  // and must not throw. One that returns Held arranges for `release`.
  template <class Job>
  void enqueue(Lock& lock, Job&& job) {
    if (state_ != State::Idle) {
      queue_.push_back(std::make_unique<JobTask<Job>>(std::forward<Job>(job)));
      ++timeline.now;
      return;
    }
    state_ = State::Running;
    const Tick tick = ++timeline.now;
    proceed(lock, job(lock, *this, tick));
  }

  // Ends the hold of the task at `tick`, and runs what that lets run.
  void release(Lock& lock, Tick tick);

  // For a job of this stream: holds it until `other` has finished `other_tick`.
  Progress hold_until(Stream& other, Tick other_tick);

  // Waits until no other thread is running the stream's tasks.
  void await_rest(Lock& lock);

  // Throws if this thread is itself holding a stream, so that a wait might never end.
  void check_may_wait() const;

  // False if the deadline passes first. Orders nothing for the program.
  bool await(Lock& lock, Tick tick, Deadline deadline = {});

  // Drops the tasks that have not started, and stops waiting for one that holds the stream.
  void abandon_queue(Lock& lock);

  // The same in the child of a fork, where the threads that would have run them do not exist.
  void abandon_queue_after_fork();

  // Only the first fault is kept, until it has been thrown.
  void set_fault(Tick tick, std::string message);
  void throw_fault(Tick up_to);
  // False if no stream has one. Needs no lock.
  static bool any_fault();
  bool skips(Tick tick) const { return stop_on_failure && fault_ && fault_->tick < tick; }

 private:
  enum class State : uint8_t { Idle, Running, Held };

  struct Task {
    virtual ~Task() = default;
    virtual Progress start(Lock& lock, Stream& stream, Tick tick) = 0;
  };

  template <class Job>
  struct JobTask final : Task {
    explicit JobTask(Job&& job) : job(std::move(job)) {}
    Progress start(Lock& lock, Stream& stream, Tick tick) override {
      return job(lock, stream, tick);
    }
    Job job;
  };

  struct Fault {
    Tick tick;
    std::string message;
  };

  struct Dependent {
    std::shared_ptr<Stream> stream;
    Tick held_at;
    Tick until;  // A tick of this stream.
  };

  // Goes on from a task that returned `progress`: with this stream, then with any that it frees.
  void proceed(Lock& lock, Progress progress);
  void drain(Lock& lock, Progress progress);
  void finish(Tick tick);
  void schedule_if_held_at(Tick tick);
  static void run_scheduled(Lock& lock);

  State state_ = State::Idle;
  Tick finished_ = 0;  // Unless the stream is idle, the task after this one is running or holding.
  std::deque<std::unique_ptr<Task>> queue_;
  std::vector<Dependent> dependents_;
  std::optional<Fault> fault_;
  Condition progressed_;
};

// Marks a scope in which this thread runs the program's code as a task that holds a stream.
class HoldingStream {
 public:
  HoldingStream();
  ~HoldingStream();
  HoldingStream(const HoldingStream&) = delete;
  HoldingStream& operator=(const HoldingStream&) = delete;
};

}  // namespace hostnpu::runtime
