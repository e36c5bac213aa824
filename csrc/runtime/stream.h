// An ordered queue of tasks with no thread of its own.
//
// A task runs on the thread that submits it, unless the stream is busy. A stream is blocked by a
// task that waits for something else: a callback, a hold, or an event of a stream that is itself
// blocked. Later tasks then queue up, and the thread that ends the wait runs them.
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

struct Graph;
struct GroupUpdate;

enum class Progress : uint8_t { Done, Blocked };

struct Stream : std::enable_shared_from_this<Stream> {
  void* handle = nullptr;
  void* context = nullptr;
  Timeline timeline;
  bool stop_on_failure = false;
  std::optional<uint64_t> subscriber;  // The thread that runs its callbacks.

  // While either is set, tasks are recorded and do not run.
  std::shared_ptr<Graph> capture;
  std::shared_ptr<GroupUpdate> update;

  // Hidden streams, on which the other streams of a graph run when it is replayed on this one.
  std::vector<std::shared_ptr<Stream>> branches;
  std::weak_ptr<Stream> trunk;  // Of a branch. It gets the branch's faults.

  // What a task behind an external event is ordered after is not known until that event has been
  // recorded. So up to this tick, tasks are checked for races only when the stream reaches them.
  Tick late_until = 0;

  ~Stream();

  // Starts the timeline where the slot's previous stream ended.
  void open(StreamName name, size_t slot);

  bool running() const { return state_ == State::Running; }
  bool blocked() const { return state_ == State::Blocked; }
  bool has_finished(Tick tick) const { return finished_ >= tick; }
  bool checks_late() const { return !has_finished(late_until); }
  bool records() const { return capture || update; }

  // If the queue is full, this waits if something `will_free` the stream, and otherwise throws.
  void await_room(Lock& lock, bool will_free) {
    if (state_ != State::Idle) await_room_in_queue(lock, will_free);
  }

  // For `submit`. When the earlier jobs are done, this one is called as `Progress job(Lock&,
  // Stream&, Tick)`, and must not throw. One that returns Blocked arranges for `unblock`.
  template <class Job>
  void enqueue(Lock& lock, Job&& job) {
    if (state_ != State::Idle) {
      queue_.push_back(std::make_unique<QueuedJob<Job>>(std::forward<Job>(job)));
      ++timeline.now;
      return;
    }
    state_ = State::Running;
    const Tick tick = ++timeline.now;
    proceed(lock, job(lock, *this, tick));
  }

  // Ends the wait of the job at `tick`, and runs what can run now.
  void unblock(Lock& lock, Tick tick);

  // The two halves of that, for a caller that may not release the lock.
  void wake(Tick tick);
  static void run_woken(Lock& lock);

  // For a job of this stream: blocks it until `other` has finished `other_tick`.
  Progress block_until(Stream& other, Tick other_tick);

  // Waits until no other thread is running the stream's tasks.
  void await_rest(Lock& lock);

  // Throws if this thread is itself blocking a stream, so that a wait might never end.
  void check_may_wait() const;

  // False if the deadline passes first. Orders nothing for the program.
  bool await(Lock& lock, Tick tick, Deadline deadline = {});

  // Drops the tasks that have not started, and stops waiting for one that blocks the stream.
  void abandon_queue(Lock& lock);

  // The same in the child of a fork, where the threads that would have run them do not exist.
  void abandon_queue_after_fork();

  // Only the first fault is kept, until it has been thrown.
  void set_fault(Tick tick, std::string message, Status status = Status::KernelFault);
  void throw_fault(Tick up_to);
  // False if no stream has one. Needs no lock.
  static bool any_fault();
  bool skips(Tick tick) const { return stop_on_failure && fault_ && fault_->tick < tick; }

 private:
  enum class State : uint8_t { Idle, Running, Blocked };

  struct Queued {
    virtual ~Queued() = default;
    virtual Progress start(Lock& lock, Stream& stream, Tick tick) = 0;
  };

  template <class Job>
  struct QueuedJob final : Queued {
    explicit QueuedJob(Job&& job) : job(std::move(job)) {}
    Progress start(Lock& lock, Stream& stream, Tick tick) override {
      return job(lock, stream, tick);
    }
    Job job;
  };

  struct Fault {
    Tick tick;
    std::string message;
    Status status;
  };

  struct Dependent {
    std::shared_ptr<Stream> stream;
    Tick blocked_at;
    Tick until;  // A tick of this stream.
  };

  // Goes on from a task that returned `progress`: with this stream, then with any that it frees.
  void proceed(Lock& lock, Progress progress);
  void drain(Lock& lock, Progress progress);
  void finish(Tick tick);
  void pass_late_order(Stream& waiter, Tick awaited) const;
  void await_room_in_queue(Lock& lock, bool will_free);

  State state_ = State::Idle;
  Tick finished_ = 0;  // Unless the stream is idle, the task after this one is running or blocked.
  std::deque<std::unique_ptr<Queued>> queue_;
  std::vector<Dependent> dependents_;
  std::optional<Fault> fault_;
  Condition progressed_;
};

// Marks a scope in which this thread runs the program's code as a task that blocks a stream.
class BlockingStream {
 public:
  BlockingStream();
  ~BlockingStream();
  BlockingStream(const BlockingStream&) = delete;
  BlockingStream& operator=(const BlockingStream&) = delete;
};

}  // namespace hostnpu::runtime
