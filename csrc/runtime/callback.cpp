#include "runtime/callback.h"

#include <pthread.h>

#include <deque>
#include <exception>
#include <map>
#include <thread>

#include "base/error.h"
#include "runtime/context.h"
#include "runtime/limits.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"

namespace hostnpu::runtime {
namespace {

// A callback whose turn has come.
struct Call {
  Callback callback;
  bool blocks;
  Clock earlier;  // The work before it.
  std::shared_ptr<Stream> stream{};
  Tick tick = 0;
};

auto& mailboxes = *new std::map<uint64_t, std::deque<Call>>;  // By thread.
auto& mail_changed = *new Condition;

void run(Lock& lock, const Call& call) {
  // The callback may use the results of the earlier work, and may tell any thread that it is over.
  order_host_after(lock, call.earlier);
  report_touches(lock);
  try {
    const Unlocked unlocked(lock);
    std::optional<HoldingStream> holding;
    if (call.blocks) holding.emplace();
    call.callback.function(call.callback.argument);
  } catch (const std::exception& error) {
    call.stream->set_fault(call.tick, concat("a callback threw an exception: ", error.what()));
  }
  if (call.blocks) call.stream->release(lock, call.tick);
}

Progress start_on_new_thread(const Call& call) {
  try {
    std::thread([call = call]() mutable {
      Lock lock = lock_runtime();
      run(lock, call);
      call.stream.reset();  // It may be the last owner, and a stream dies under the lock.
    }).detach();
    return Progress::Held;
  } catch (const std::exception& error) {
    call.stream->set_fault(call.tick, concat("a host function got no thread: ", error.what()));
    return Progress::Done;
  }
}

Progress post_to_subscriber(const Call& call) {
  if (!call.stream->subscriber) return Progress::Done;
  mailboxes[*call.stream->subscriber].push_back(call);
  mail_changed.notify();
  return call.blocks ? Progress::Held : Progress::Done;
}

void enqueue_call(Lock& lock, Stream& stream, Callback callback, bool blocks,
                  Progress (*deliver)(const Call&)) {
  stream.check_room();
  stream.enqueue(lock, [deliver, call = Call{callback, blocks, stream.timeline.capture()}](
                           Lock&, Stream& owner, Tick tick) mutable {
    call.stream = owner.shared_from_this();
    call.tick = tick;
    return deliver(call);
  });
}

void end_subscription(Lock& lock, Stream& stream, uint64_t thread) {
  stream.subscriber.reset();
  std::optional<Tick> held_at;
  std::erase_if(mailboxes[thread], [&](const Call& call) {
    if (call.stream.get() == &stream && call.blocks) held_at = call.tick;
    return call.stream.get() == &stream;
  });
  if (mailboxes[thread].empty()) mailboxes.erase(thread);
  mail_changed.notify();
  if (held_at) stream.release(lock, *held_at);
}

bool is_subscribed(const Lock& lock, uint64_t thread) {
  return std::ranges::any_of(all_streams(lock),
                             [&](const auto& stream) { return stream->subscriber == thread; });
}

size_t mail_for(uint64_t thread) {
  const auto mailbox = mailboxes.find(thread);
  return mailbox != mailboxes.end() ? mailbox->second.size() : 0;
}

}  // namespace

void launch_host_function(void* stream, Callback callback) {
  Lock lock = lock_runtime();
  enqueue_call(lock, own_stream(lock, stream), callback, true, start_on_new_thread);
}

void subscribe(uint64_t thread, void* stream) {
  const Lock lock = lock_runtime();
  Stream& target = find_stream(lock, stream);
  if (target.subscriber) {
    fail(Status::StreamSubscription, "thread ", *target.subscriber, " is already subscribed to ",
         target.timeline.name);
  }
  target.subscriber = thread;
}

void unsubscribe(uint64_t thread, void* stream) {
  Lock lock = lock_runtime();
  Stream& target = find_stream(lock, stream);
  if (target.subscriber != thread) {
    fail(Status::StreamSubscription, "thread ", thread, " is not subscribed to ",
         target.timeline.name);
  }
  end_subscription(lock, target, thread);
}

void launch_callback(void* stream, Callback callback, bool blocks) {
  Lock lock = lock_runtime();
  Stream& target = own_stream(lock, stream);
  if (!target.subscriber) {
    fail(Status::NoCallbackThread, "no thread is subscribed to ", target.timeline.name,
         "; call aclrtSubscribeReport first");
  }
  if (mail_for(*target.subscriber) >= kMaxQueuedTasks) {
    fail(Status::NoResource, "the limit of ", kMaxQueuedTasks,
         " callbacks are already waiting for aclrtProcessReport");
  }
  enqueue_call(lock, target, callback, blocks, post_to_subscriber);
}

void process_report(Deadline deadline) {
  const uint64_t thread = pthread_self();
  Lock lock = lock_runtime();
  if (!mail_changed.wait(lock, deadline,
                         [&] { return mail_for(thread) > 0 || !is_subscribed(lock, thread); })) {
    fail(Status::ReportTimeout, "the timeout passed with no callback to run");
  }
  if (mail_for(thread) == 0) {
    fail(Status::ThreadSubscription,
         "this thread is subscribed to no stream; call aclrtSubscribeReport first");
  }
  const Call call = std::move(mailboxes[thread].front());
  mailboxes[thread].pop_front();
  run(lock, call);
}

void drop_all_callbacks(Lock& lock) {
  for (const auto& stream : all_streams(lock)) {
    if (stream->subscriber) end_subscription(lock, *stream, *stream->subscriber);
  }
  mailboxes.clear();
}

void drop_callbacks_after_fork(const Lock& /*lock*/) {
  mail_changed.forget_waiters();
  mailboxes.clear();
}

}  // namespace hostnpu::runtime
