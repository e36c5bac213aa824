#include "runtime/event.h"

#include <memory>
#include <vector>

#include "base/error.h"
#include "runtime/allocation.h"
#include "runtime/context.h"
#include "runtime/handles.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"

namespace hostnpu::runtime {
namespace {

struct Point {
  std::shared_ptr<Stream> stream;
  Tick tick = 0;

  bool reached() const { return stream->has_finished(tick); }
};

// One recording. Waits keep the one that was current when they were submitted.
struct Capture {
  Point point;
  Clock clock;
  std::optional<int64_t> time_ns;
  bool waited_for = false;
};

struct Event {
  void* handle = nullptr;
  int device = 0;
  EventUses uses{};
  std::shared_ptr<Capture> capture;
  std::vector<Point> waits;  // Those that may not be over.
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

bool observe(Lock& lock, const Event& event) {
  if (!event.capture) return true;
  if (!event.capture->point.reached()) return false;
  order_host_after(lock, event.capture->clock);
  report_touches(lock);
  return true;
}

int64_t time_of(const Event& event, const char* name) {
  if (event.capture && event.capture->time_ns) return *event.capture->time_ns;
  fail(Status::EventNotTimed, name,
       !event.uses.timing ? " was made without ACL_EVENT_TIME_LINE"
       : !event.capture   ? " has not been recorded"
                          : " is not complete; call aclrtSynchronizeEvent first");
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
  Event& recorded = *events.at(event);
  Stream& target = own_stream(lock, stream);
  target.check_room();
  const auto capture = std::make_shared<Capture>();
  capture->point = {target.shared_from_this(), target.timeline.now + 1};
  capture->clock = target.timeline.capture();
  recorded.capture = capture;
  target.enqueue(lock, [capture, timed = recorded.uses.timing](Lock&, Stream&, Tick) {
    if (timed) capture->time_ns = monotonic_ns();
    return Progress::Done;
  });
}

void reset_event(void* event, void* stream) {
  const Lock lock = lock_runtime();
  Event& recorded = *events.at(event);
  own_stream(lock, stream);
  require(recorded.uses.reset, "aclrtCreateEventWithFlag with ACL_EVENT_SYNC");
  recorded.capture.reset();
}

void make_stream_wait(void* stream, void* event) {
  Lock lock = lock_runtime();
  Event& awaited = *events.at(event);
  Stream& waiter = own_stream(lock, stream);
  require_stream_wait(awaited);
  if (!awaited.capture) return;
  waiter.check_room();
  std::erase_if(awaited.waits, [](const Point& wait) { return wait.reached(); });
  awaited.waits.push_back({waiter.shared_from_this(), waiter.timeline.now + 1});
  awaited.capture->waited_for = true;
  waiter.timeline.waited.join(awaited.capture->clock);
  waiter.enqueue(lock, [point = awaited.capture->point](Lock&, Stream& held, Tick) {
    return held.hold_until(*point.stream, point.tick);
  });
}

void synchronize_event(void* event) {
  Lock lock = lock_runtime();
  const std::shared_ptr<Capture> capture = events.at(event)->capture;
  if (!capture) return;
  const auto& [stream, tick] = capture->point;
  stream->await(lock, tick);
  order_host_after(lock, capture->clock);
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
  if (queried.capture && queried.capture->waited_for) observe(lock, queried);
  return true;
}

bool retire_accesses(void* event, const void* address, size_t bytes) {
  const Lock lock = lock_runtime();
  const Capture* const capture = events.at(event)->capture.get();
  Allocation* const allocation = resolve(lock, "the range", address, bytes);
  if (capture == nullptr) return true;
  if (!capture->point.reached()) return false;
  if (allocation != nullptr) {
    const auto range = Footprint::of_range(reinterpret_cast<uintptr_t>(address), bytes);
    allocation->history.forget(range, capture->clock);
    end_watches_before(lock, range, capture->clock);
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
