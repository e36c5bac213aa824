#include "runtime/event.h"

#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "runtime/signal.h"
#include "runtime/waits.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

aclError create(const char* function, aclrtEvent* event, runtime::EventUses uses) {
  return guarded(function, [&] {
    aclrtEvent& result = required(event, "event");
    result = runtime::create_event(uses);
  });
}

runtime::EventUses uses_of(uint32_t flag, bool older_function) {
  const bool sync = (flag & ACL_EVENT_SYNC) != 0;
  const bool external = (flag & ACL_EVENT_EXTERNAL) != 0;
  return {.stream_wait = sync || external,
          .timing = (flag & ACL_EVENT_TIME_LINE) != 0,
          .reset = (sync && older_function) || external,
          .old_query = older_function,
          .external = external};
}

template <class Answer>
aclError query(const char* function, aclrtEvent event, bool (*is_complete)(void*), Answer* status,
               Answer complete, Answer not_ready) {
  return guarded(function, [&] {
    Answer& result = required(status, "status");
    result = is_complete(event) ? complete : not_ready;
  });
}

}  // namespace

aclError aclrtCreateEvent(aclrtEvent* event) {
  return create(__func__, event,
                {.stream_wait = true, .timing = true, .reset = false, .old_query = true});
}

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag) {
  return create(__func__, event, uses_of(flag, /*older_function=*/true));
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) {
  return create(__func__, event, uses_of(flag, /*older_function=*/false));
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return guarded(__func__, [&] { runtime::destroy_event(event); });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return guarded(__func__, [&] { runtime::record_event(event, stream); });
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
  return guarded(__func__, [&] { runtime::reset_event(event, stream); });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return guarded(__func__, [&] { runtime::make_stream_wait(stream, event); });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return guarded(__func__, [&] {
    runtime::synchronize_event(event);
    runtime::count_wait();
  });
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
  return query(__func__, event, runtime::query_event, status, ACL_EVENT_RECORDED_STATUS_COMPLETE,
               ACL_EVENT_RECORDED_STATUS_NOT_READY);
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus* status) {
  return query(__func__, event, runtime::query_event_by_old_function, status,
               ACL_EVENT_STATUS_COMPLETE, ACL_EVENT_STATUS_NOT_READY);
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus* status) {
  return query(__func__, event, runtime::query_event_waits, status, ACL_EVENT_WAIT_STATUS_COMPLETE,
               ACL_EVENT_WAIT_STATUS_NOT_READY);
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return guarded(__func__, [&] {
    float& result = required(ms, "ms");
    result = runtime::elapsed_milliseconds(startEvent, endEvent);
  });
}

aclError aclrtValueWrite(void* devAddr, uint64_t value, uint32_t flag, aclrtStream stream) {
  return guarded(__func__, [&] {
    api::check_range("flag", flag, 0U, 0U);
    runtime::write_signal(stream, devAddr, value);
  });
}

aclError aclrtValueWait(void* devAddr, uint64_t value, uint32_t flag, aclrtStream stream) {
  return guarded(__func__, [&] {
    api::check_range("flag", flag, ACL_STREAM_WAIT_VALUE_GEQ, ACL_STREAM_WAIT_VALUE_NOR);
    runtime::wait_for_signal(stream, devAddr, static_cast<runtime::Comparison>(flag), value);
  });
}
