#include "torch/device/event.h"

#include "hostnpu/hostnpu.h"
#include "torch/client/status.h"
#include "torch/device/devices.h"
#include "torch/device/streams.h"

namespace hostnpu::backend {

void DestroyEvent::operator()(void* event) const noexcept {
  if (!is_in_bad_fork()) aclrtDestroyEvent(event);
}

Event record_event(c10::Stream stream) {
  aclrtStream handle = acl_stream(stream);
  aclrtEvent created = nullptr;
  check(aclrtCreateEventExWithFlag(&created, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE),
        "aclrtCreateEventExWithFlag");
  Event event(created);
  check(aclrtRecordEvent(created, handle), "aclrtRecordEvent");
  return event;
}

bool retire(std::vector<Event>& events, const void* address, size_t bytes) {
  std::erase_if(events, [&](const Event& event) {
    bool done = false;
    check(hostnpuRetireAccesses(address, bytes, event.get(), &done), "hostnpuRetireAccesses");
    return done;
  });
  return events.empty();
}

}  // namespace hostnpu::backend
