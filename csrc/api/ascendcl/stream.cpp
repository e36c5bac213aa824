// Streams and callbacks.
#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "runtime/callback.h"
#include "runtime/context.h"
#include "runtime/synchronize.h"
#include "runtime/waits.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

constexpr uint32_t kLowestPriority = 7;

runtime::Callback as_callback(void (*function)(void*), void* argument) {
  api::check_not_null(function, "fn");
  return {function, argument};
}

}  // namespace

aclError aclrtCreateStream(aclrtStream* stream) {
  return guarded(__func__, [&] {
    aclrtStream& result = required(stream, "stream");
    result = runtime::create_stream();
  });
}

// The priority and the flags affect only timing.
aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority, uint32_t /*flag*/) {
  return guarded(__func__, [&] {
    aclrtStream& result = required(stream, "stream");
    api::check_range<uint32_t>("priority", priority, 0, kLowestPriority);
    result = runtime::create_stream();
  });
}

aclError aclrtCtxGetCurrentDefaultStream(aclrtStream* stream) {
  return guarded(__func__, [&] {
    aclrtStream& result = required(stream, "stream");
    result = runtime::default_stream();
  });
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t* streamId) {
  return guarded(__func__, [&] {
    int32_t& result = required(streamId, "streamId");
    result = static_cast<int32_t>(runtime::stream_id(stream));
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return guarded(__func__, [&] { runtime::destroy_stream(stream, false); });
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
  return guarded(__func__, [&] { runtime::destroy_stream(stream, true); });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return guarded(__func__, [&] {
    runtime::synchronize_stream(stream, {});
    runtime::count_wait();
  });
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout) {
  return guarded(__func__, [&] {
    runtime::synchronize_stream(stream, runtime::deadline_after(timeout));
    runtime::count_wait();
  });
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status) {
  return guarded(__func__, [&] {
    aclrtStreamStatus& result = required(status, "status");
    result =
        runtime::query_stream(stream) ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
  });
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode) {
  return guarded(__func__, [&] {
    api::check_range<uint64_t>("mode", mode, ACL_CONTINUE_ON_FAILURE, ACL_STOP_ON_FAILURE);
    runtime::set_stop_on_failure(stream, mode == ACL_STOP_ON_FAILURE);
  });
}

aclError aclrtSetStreamAttribute(aclrtStream stream, int32_t attribute, const void* value) {
  return guarded(__func__, [&] {
    api::require_pointer("value", value);
    api::check_range("attribute", attribute, ACL_STREAM_ATTR_CACHE_OP_INFO,
                     ACL_STREAM_ATTR_CACHE_OP_INFO);
    runtime::find_stream(runtime::lock_runtime(), stream);
  });
}

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args) {
  return guarded(__func__, [&] { runtime::launch_host_function(stream, as_callback(fn, args)); });
}

aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return guarded(__func__, [&] { runtime::subscribe(threadId, stream); });
}

aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return guarded(__func__, [&] { runtime::unsubscribe(threadId, stream); });
}

aclError aclrtLaunchCallback(aclrtCallback fn, void* userData, aclrtCallbackBlockType blockType,
                             aclrtStream stream) {
  return guarded(__func__, [&] {
    api::check_range("blockType", blockType, ACL_CALLBACK_NO_BLOCK, ACL_CALLBACK_BLOCK);
    runtime::launch_callback(stream, as_callback(fn, userData), blockType == ACL_CALLBACK_BLOCK);
  });
}

aclError aclrtProcessReport(int32_t timeout) {
  return guarded(__func__, [&] { runtime::process_report(runtime::deadline_after(timeout)); });
}
