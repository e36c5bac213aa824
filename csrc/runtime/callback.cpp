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
#include "runtime/task.h"

namespace hostnpu::runtime {
namespace {

// A callback that its stream has reached.
struct Delivery {
  Callback callback;
  bool blocks;
  Clock earlier;  // The work before it.
  std::shared_ptr<Stream> stream;
  Tick tick;
};

auto& mailboxes = *new std::map<uint64_t, std::deque<Delivery>>;  // By thread.
auto& mail_changed = *new Condition;

void run_callback(Lock& lock, const Delivery& delivery) {
  // The callback may use the results of the earlier work, and may tell any thread that it is over.
  order_host_after(lock, delivery.earlier);
  report_touches(lock);
  try {
    const Unlocked unlocked(lock);
    std::optional<BlockingStream> blocking;
    if (delivery.blocks) blocking.emplace();
    delivery.callback.function(delivery.callback.argument);
  } catch (const std::exception& error) {
    delivery.stream->set_fault(delivery.tick,
                               concat("a callback threw an exception: ", error.what()));
  }
  if (delivery.blocks) delivery.stream->unblock(lock, delivery.tick);
}

Progress start_on_new_thread(const Delivery& delivery) {
  try {
    std::thread([delivery = delivery]() mutable {
      Lock lock = lock_runtime();
      run_callback(lock, delivery);
      delivery.stream.reset();  // It may be the last owner, and a stream dies under the lock.
    }).detach();
    return Progress::Blocked;
  } catch (const std::exception& error) {
    delivery.stream->set_fault(delivery.tick,
                               concat("a host function got no thread: ", error.what()));
    return Progress::Done;
  }
}

Progress post_to_subscriber(const Delivery& delivery) {
  if (!delivery.stream->subscriber) return Progress::Done;
  mailboxes[*delivery.stream->subscriber].push_back(delivery);
  mail_changed.notify();
  return delivery.blocks ? Progress::Blocked : Progress::Done;
}

class CallbackBody final : public Body {
 public:
  using Deliver = Progress (*)(const Delivery&);

  CallbackBody(Callback callback, bool blocks, Deliver deliver)
      : callback_(callback), blocks_(blocks), deliver_(deliver) {}

  void accept(Lock& /*lock*/, Submission& submission) const override {
    submission.state = submission.stream.timeline.snapshot();
  }

  Progress run(Lock& /*lock*/, Submission& submission) const override {
    return deliver_({callback_, blocks_, std::any_cast<Clock>(std::move(submission.state)),
                     submission.stream.shared_from_this(), submission.tick});
  }

 private:
  Callback callback_;
  bool blocks_;
  Deliver deliver_;
};

void end_subscription(Lock& lock, Stream& stream, uint64_t thread) {
  stream.subscriber.reset();
  std::optional<Tick> blocked_at;
  std::erase_if(mailboxes[thread], [&](const Delivery& delivery) {
    if (delivery.stream.get() == &stream && delivery.blocks) blocked_at = delivery.tick;
    return delivery.stream.get() == &stream;
  });
  if (mailboxes[thread].empty()) mailboxes.erase(thread);
  mail_changed.notify();
  if (blocked_at) stream.unblock(lock, *blocked_at);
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
  const auto body = std::make_shared<CallbackBody>(callback, true, start_on_new_thread);
  submit(lock, own_stream(lock, stream), {.name = "a host function", .body = body});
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
  const auto body = std::make_shared<CallbackBody>(callback, blocks, post_to_subscriber);
  submit(lock, target, {.name = "a callback", .body = body});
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
  const Delivery delivery = std::move(mailboxes[thread].front());
  mailboxes[thread].pop_front();
  run_callback(lock, delivery);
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
