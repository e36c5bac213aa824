#include "runtime/event.h"

#include <memory>
#include <vector>

#include "base/error.h"
#include "runtime/allocation.h"
#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/handles.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"
#include "runtime/task.h"

namespace hostnpu::runtime {
namespace {

struct Point {
  std::shared_ptr<Stream> stream;
  Tick tick = 0;

  bool reached() const { return stream->has_finished(tick); }
};

// One recording. Waits keep the one that was current when they were submitted.
struct Recording {
  Point point;
  Clock clock;
  std::optional<int64_t> time_ns;
  bool waited_for = false;
};

struct Event {
  void* handle = nullptr;
  int device = 0;
  EventUses uses{};
  std::shared_ptr<Recording> recording;
  std::vector<Point> waits;  // Those that may not be over.

  // After a record in a capture: that point, and the event that stands for it in each replay.
  CapturedPoint captured;
  std::shared_ptr<Event> in_replays;

  // Of an external event.
  std::shared_ptr<const Recording> raised_by;
  std::vector<Point> blocked;
};

auto& events = *new HandleTable<Event>("event");

void require(bool allowed, const char* needed) {
  if (!allowed) fail(Status::InvalidHandle, "this needs an event made by ", needed);
}

void require_stream_wait(const Event& event) {
  require(event.uses.stream_wait, "aclrtCreateEvent, or with the flag ACL_EVENT_SYNC");
}

void require_old_query(const Event& event) {
  require(event.uses.old_query, "aclrtCreateEvent or aclrtCreateEventWithFlag");
}

void require_outside_capture(const Event& event) {
  if (!event.captured.open_graph()) return;
  fail(Status::EventCaptured,
       "the event was recorded in a capture, so the host can neither query it nor wait for it");
}

bool observe(Lock& lock, const Event& event) {
  require_outside_capture(event);
  if (!event.recording) return true;
  if (!event.recording->point.reached()) return false;
  order_host_after(lock, event.recording->clock);
  report_touches(lock);
  return true;
}

int64_t time_of(const Event& event, const char* name) {
  if (event.recording && event.recording->time_ns) return *event.recording->time_ns;
  fail(Status::EventNotTimed, name,
       !event.uses.timing ? " was made without ACL_EVENT_TIME_LINE"
       : !event.recording ? " has not been recorded"
                          : " is not complete; call aclrtSynchronizeEvent first");
}

class RecordBody final : public Body {
 public:
  explicit RecordBody(std::shared_ptr<Event> event) : event_(std::move(event)) {}

  void accept(Lock& /*lock*/, Submission& submission) const override {
    const auto recording = std::make_shared<Recording>();
    recording->point = {submission.stream.shared_from_this(), submission.tick};
    recording->clock = submission.stream.timeline.snapshot();
    event_->recording = recording;
    submission.state = recording;
  }

  Progress run(Lock& /*lock*/, Submission& submission) const override {
    const auto& recording = std::any_cast<const std::shared_ptr<Recording>&>(submission.state);
    if (event_->uses.timing) recording->time_ns = monotonic_ns();
    if (submission.stream.checks_late()) recording->clock.join(submission.stream.timeline.waited);
    if (!event_->uses.external) return Progress::Done;
    event_->raised_by = recording;
    for (const auto& [waiter, tick] : std::exchange(event_->blocked, {})) {
      waiter->timeline.waited.join(recording->clock);
      waiter->wake(tick);
    }
    return Progress::Done;
  }

 private:
  std::shared_ptr<Event> event_;
};

class WaitBody final : public Body {
 public:
  explicit WaitBody(std::shared_ptr<Event> event) : event_(std::move(event)) {}

  void accept(Lock& /*lock*/, Submission& submission) const override {
    if (!event_->recording) return;
    std::erase_if(event_->waits, [](const Point& wait) { return wait.reached(); });
    event_->waits.push_back({submission.stream.shared_from_this(), submission.tick});
    event_->recording->waited_for = true;
    submission.stream.timeline.waited.join(event_->recording->clock);
    const Point& point = event_->recording->point;
    if (point.reached()) return;
    submission.state = point;
    if (point.tick <= point.stream->late_until) submission.stream.late_until = submission.tick;
  }

  Progress run(Lock& /*lock*/, Submission& submission) const override {
    const auto* point = std::any_cast<Point>(&submission.state);
    if (point == nullptr) return Progress::Done;
    return submission.stream.block_until(*point->stream, point->tick);
  }

 private:
  std::shared_ptr<Event> event_;
};

class FlagBody final : public Body {
 public:
  enum class Action : uint8_t { Wait, Reset };

  FlagBody(std::shared_ptr<Event> event, Action action)
      : event_(std::move(event)), action_(action) {}

  Progress run(Lock& /*lock*/, Submission& submission) const override {
    if (action_ == Action::Reset) {
      event_->raised_by.reset();
    } else if (event_->raised_by) {
      submission.stream.timeline.waited.join(event_->raised_by->clock);
    } else {
      event_->blocked.push_back({submission.stream.shared_from_this(), submission.tick});
      return Progress::Blocked;
    }
    return Progress::Done;
  }

 private:
  std::shared_ptr<Event> event_;
  Action action_;
};

Task record_of(std::shared_ptr<Event> event) {
  return {.name = "aclrtRecordEvent", .body = std::make_shared<RecordBody>(std::move(event))};
}

Task wait_for(std::shared_ptr<Event> event) {
  Task task{.name = "aclrtStreamWaitEvent", .checks_late = event->uses.external};
  if (event->uses.external) {
    task.body = std::make_shared<FlagBody>(std::move(event), FlagBody::Action::Wait);
  } else {
    task.body = std::make_shared<WaitBody>(std::move(event));
  }
  return task;
}

}  // namespace

void* create_event(EventUses uses) {
  const Lock lock = lock_runtime();
  const int device = current_context(lock).device;
  const Chip& chip = device_settings(lock).chip;
  int& count = device_state(lock, device).events;
  if (count >= chip.family->max_events) {
    fail(Status::NoEventResource, "device ", device, " already has ", count,
         " events, the limit of ", chip.soc);
  }
  Event& event = events.add(std::make_shared<Event>());
  event.device = device;
  event.uses = uses;
  ++count;
  return event.handle;
}

void destroy_event(void* event) {
  const Lock lock = lock_runtime();
  --device_state(lock, events.at(event)->device).events;
  events.remove(event);
}

void record_event(void* event, void* stream) {
  Lock lock = lock_runtime();
  const std::shared_ptr<Event>& recorded = events.at(event);
  Stream& target = own_stream(lock, stream);
  if (!target.capture || recorded->uses.external) {
    recorded->captured = {};
    submit(lock, target, record_of(recorded));
    return;
  }
  const auto in_replays = std::make_shared<Event>();
  recorded->captured = record_point(lock, target, record_of(in_replays));
  recorded->in_replays = in_replays;
  recorded->recording.reset();
}

void reset_event(void* event, void* stream) {
  Lock lock = lock_runtime();
  const std::shared_ptr<Event>& recorded = events.at(event);
  Stream& target = own_stream(lock, stream);
  require(recorded->uses.reset, "aclrtCreateEventWithFlag with ACL_EVENT_SYNC");
  recorded->recording.reset();
  if (!recorded->uses.external) return;
  submit(lock, target,
         {.name = "aclrtResetEvent",
          .body = std::make_shared<FlagBody>(recorded, FlagBody::Action::Reset)});
}

void make_stream_wait(void* stream, void* event) {
  Lock lock = lock_runtime();
  const std::shared_ptr<Event>& awaited = events.at(event);
  Stream& waiter = own_stream(lock, stream);
  require_stream_wait(*awaited);
  if (awaited->captured.open_graph()) {
    return record_wait(lock, waiter, awaited->captured, wait_for(awaited->in_replays));
  }
  if (!awaited->uses.external) {
    if (!awaited->recording) return;
    if (waiter.capture) {
      fail(Status::CaptureDependency, waiter.timeline.name,
           " is capturing, and cannot wait for an event that was recorded outside the capture. "
           "Wait before the capture begins, or use an external event");
    }
  }
  submit(lock, waiter, wait_for(awaited));
}

void synchronize_event(void* event) {
  Lock lock = lock_runtime();
  const Event& awaited = *events.at(event);
  require_outside_capture(awaited);
  const std::shared_ptr<Recording> recording = awaited.recording;
  if (!recording) return;
  const auto& [stream, tick] = recording->point;
  stream->await(lock, tick);
  order_host_after(lock, recording->clock);
  conclude_synchronization(lock, *stream, tick);
}

bool query_event(void* event) {
  Lock lock = lock_runtime();
  return observe(lock, *events.at(event));
}

bool query_event_by_old_function(void* event) {
  Lock lock = lock_runtime();
  const Event& queried = *events.at(event);
  require_old_query(queried);
  return observe(lock, queried);
}

bool query_event_waits(void* event) {
  Lock lock = lock_runtime();
  const Event& queried = *events.at(event);
  require_old_query(queried);
  require_stream_wait(queried);
  if (!std::ranges::all_of(queried.waits, &Point::reached)) return false;
  if (queried.recording && queried.recording->waited_for) observe(lock, queried);
  return true;
}

bool retire_accesses(void* event, const void* address, size_t bytes) {
  const Lock lock = lock_runtime();
  const Recording* const recording = events.at(event)->recording.get();
  Allocation* const allocation = resolve(lock, "the range", address, bytes);
  if (recording == nullptr) return true;
  if (!recording->point.reached()) return false;
  if (allocation != nullptr) {
    const auto range = Footprint::of_range(reinterpret_cast<uintptr_t>(address), bytes);
    allocation->history.forget(range, recording->clock);
    end_watches_before(lock, range, recording->clock);
  }
  return true;
}

float elapsed_milliseconds(void* start, void* end) {
  const Lock lock = lock_runtime();
  const int64_t start_ns = time_of(*events.at(start), "startEvent");
  return static_cast<float>(time_of(*events.at(end), "endEvent") - start_ns) / 1e6F;
}

void destroy_all_events(const Lock& /*lock*/) { events.clear(); }

}  // namespace hostnpu::runtime
