#include "torch/device/event.h"

#include "hostnpu/hostnpu.h"
#include "torch/client/status.h"
#include "torch/device/devices.h"
#include "torch/device/graph.h"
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

bool PendingUses::retire(const void* address, size_t bytes) {
  if (!streams_.empty() && Graph::any_capturing()) return false;
  for (const c10::Stream& stream : std::exchange(streams_, {})) {
    events_.push_back(record_event(stream));
  }
  std::erase_if(events_, [&](const Event& event) {
    bool done = false;
    check(hostnpuRetireAccesses(address, bytes, event.get(), &done), "hostnpuRetireAccesses");
    return done;
  });
  return events_.empty();
}

}  // namespace hostnpu::backend
