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

// The work on some streams that may still use a freed range of memory.
class PendingUses {
 public:
  explicit PendingUses(std::vector<c10::Stream> streams) : streams_(std::move(streams)) {}

  // Whether that work is over. Unlike a query, this does not order the host after those streams,
  // which would hide the program's own races.
  bool retire(const void* address, size_t bytes);

 private:
  std::vector<c10::Stream> streams_;  // Until they get their events, which a capture would swallow.
  std::vector<Event> events_;
};

}  // namespace hostnpu::backend
