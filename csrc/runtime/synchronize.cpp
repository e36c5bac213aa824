#include "runtime/synchronize.h"

#include <vector>

#include "base/error.h"
#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/deferred_error.h"
#include "runtime/hold.h"
#include "runtime/race/pinned_watch.h"

namespace hostnpu::runtime {

Clock& host_clock = *new Clock;

namespace {

std::vector<std::shared_ptr<Stream>> await_device(Lock& lock, int device, Deadline deadline) {
  if (!await_holds_on_device(lock, device, deadline)) {
    fail(Status::StreamTimeout, "the timeout passed before a host launch released its memory");
  }
  auto streams = all_streams(lock);
  std::erase_if(streams,
                [&](const auto& stream) { return stream->timeline.name.device != device; });
  for (const auto& stream : streams) await_submitted(lock, *stream, deadline);
  report_touches(lock);
  return streams;
}

}  // namespace

Deadline deadline_after(int32_t timeout) {
  if (timeout == -1) return std::nullopt;
  if (timeout < 0) {
    fail(Status::InvalidParam, "timeout is ", timeout, "; it must be milliseconds, or -1 for none");
  }
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout);
}

void order_host_after(const Lock& lock, const Clock& clock) {
  host_clock.join(clock);
  end_awaited_watches(lock);
}

void order_host_after(const Lock& lock, const Timeline& timeline) {
  host_clock.advance(timeline.slot, timeline.now);
  order_host_after(lock, timeline.waited);
}

void await_submitted(Lock& lock, Stream& stream, Deadline deadline) {
  if (stream.has_finished(stream.timeline.now)) {
    order_host_after(lock, stream.timeline);
    return;
  }
  // Other threads may submit more during the wait, and that is not waited for.
  const Clock submitted = stream.timeline.snapshot();
  const bool late = stream.checks_late();
  if (!stream.await(lock, stream.timeline.now, deadline)) {
    fail(Status::StreamTimeout, "the timeout passed before ", stream.timeline.name, " finished");
  }
  if (late) host_clock.join(stream.timeline.waited);
  order_host_after(lock, submitted);
}

void conclude_synchronization(Lock& lock, Stream& stream, Tick up_to) {
  report_touches(lock);
  throw_deferred_error();
  stream.throw_fault(up_to);
  throw_pending_race(lock);
}

void synchronize_stream(void* stream, Deadline deadline) {
  Lock lock = lock_runtime();
  const auto awaited = own_stream(lock, stream).shared_from_this();
  refuse_wait_in_capture(*awaited);
  const Tick submitted = awaited->timeline.now;
  await_submitted(lock, *awaited, deadline);
  conclude_synchronization(lock, *awaited, submitted);
}

void synchronize_device(Deadline deadline) {
  Lock lock = lock_runtime();
  const int device = current_context(lock).device;
  refuse_wait_in_capture(lock, device);
  for (const auto& stream : await_device(lock, device, deadline)) {
    conclude_synchronization(lock, *stream, host_clock[stream->timeline.slot]);
  }
}

void drain_device(int device) {
  check_device(device);
  Lock lock = lock_runtime();
  await_device(lock, device, {});
}

bool query_stream(void* stream) {
  Lock lock = lock_runtime();
  const Stream& queried = own_stream(lock, stream);
  refuse_wait_in_capture(queried);
  if (!queried.has_finished(queried.timeline.now)) return false;
  order_host_after(lock, queried.timeline);
  report_touches(lock);
  return true;
}

void throw_stream_fault(void* stream) {
  if (!Stream::any_fault() && !touches_are_pending()) return;
  Lock lock = lock_runtime();
  const auto faulty = find_stream(lock, stream).shared_from_this();
  conclude_synchronization(lock, *faulty, faulty->timeline.now);
}

void poll_races() {
  Lock lock = lock_runtime();
  end_touched_watches(lock);
  report_touches(lock);
}

void dismiss_races() {
  poll_races();
  set_pending_race_aside(lock_runtime());
}

void throw_unraised_error() {
  poll_races();
  const Lock lock = lock_runtime();
  throw_deferred_error();
  throw_unraised_race(lock);
  for (const auto& stream : all_streams(lock)) stream->throw_fault(stream->timeline.now);
}

void order_finished_work() {
  Lock lock = lock_runtime();
  for (const auto& stream : all_streams(lock)) {
    if (stream->has_finished(stream->timeline.now)) order_host_after(lock, stream->timeline);
  }
  report_touches(lock);
}

}  // namespace hostnpu::runtime
