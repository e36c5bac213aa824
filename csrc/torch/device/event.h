// An ACL event with an owner.
#pragma once

#include <c10/core/Stream.h>

#include <memory>
#include <vector>

namespace hostnpu::backend {

struct DestroyEvent {
  void operator()(void* event) const noexcept;
};

using Event = std::unique_ptr<void, DestroyEvent>;

// A new event that marks the work now on `stream`. It can be timed, and recorded again.
Event record_event(c10::Stream stream);

// For a freed range of memory that the work before `events` may still use: drops the events that
// are complete, and tells whether none is left. Unlike a query, this does not order the host after
// those streams, which would hide the program's own races.
bool retire(std::vector<Event>& events, const void* address, size_t bytes);

}  // namespace hostnpu::backend
