// Graph capture and replay.
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/hostnpu.h"
#include "runtime/capture.h"
#include "runtime/replay.h"
#include "runtime/synchronize.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

runtime::CaptureMode checked_mode(aclmdlRICaptureMode mode) {
  api::check_range("mode", mode, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL,
                   ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
  return static_cast<runtime::CaptureMode>(mode);
}

}  // namespace

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode) {
  return guarded(__func__, [&] { runtime::begin_capture(stream, checked_mode(mode)); });
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status,
                                aclmdlRI* modelRI) {
  return guarded(__func__, [&] {
    aclmdlRICaptureStatus& result = required(status, "status");
    const runtime::CaptureInfo info = runtime::capture_info(stream);
    result = static_cast<aclmdlRICaptureStatus>(info.status);
    if (modelRI != nullptr) *modelRI = info.graph;
  });
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI) {
  return guarded(__func__, [&] {
    aclmdlRI& result = required(modelRI, "modelRI");
    result = nullptr;
    result = runtime::end_capture(stream);
  });
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  return guarded(__func__, [&] {
    aclmdlRICaptureMode& given = required(mode, "mode");
    given = static_cast<aclmdlRICaptureMode>(runtime::exchange_capture_mode(checked_mode(given)));
  });
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream) {
  return guarded(__func__, [&] { runtime::replay(modelRI, stream); });
}

aclError aclmdlRIExecute(aclmdlRI modelRI, int32_t timeout) {
  return guarded(__func__, [&] {
    const runtime::Deadline deadline = runtime::deadline_after(timeout);
    runtime::replay(modelRI, nullptr);
    runtime::synchronize_stream(nullptr, deadline);
  });
}

aclError aclmdlRIDestroy(aclmdlRI modelRI) {
  return guarded(__func__, [&] { runtime::destroy_graph(modelRI); });
}

aclError aclmdlRIGetId(aclmdlRI modelRI, uint32_t* modelRIId) {
  return guarded(__func__, [&] {
    uint32_t& result = required(modelRIId, "modelRIId");
    result = runtime::graph_id(modelRI);
  });
}

aclError aclmdlRIDebugPrint(aclmdlRI modelRI) {
  return guarded(__func__, [&] { std::cerr << runtime::describe_graph(modelRI); });
}

aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t /*flags*/) {
  return guarded(__func__, [&] {
    api::check_not_null(path, "path");
    const std::string text = runtime::describe_graph(modelRI);
    if (!(std::ofstream(path) << text << std::flush)) {
      fail(Status::InvalidParam, "cannot write '", path, "': ", std::strerror(errno));
    }
  });
}

aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream) {
  return guarded(__func__, [&] { runtime::begin_task_group(stream); });
}

aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp* handle) {
  return guarded(__func__, [&] {
    aclrtTaskGrp& result = required(handle, "handle");
    result = runtime::end_task_group(stream);
  });
}

aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp handle) {
  return guarded(__func__, [&] { runtime::begin_task_update(stream, handle); });
}

aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream) {
  return guarded(__func__, [&] { runtime::end_task_update(stream); });
}

aclError hostnpuSetGraphPool(aclmdlRI modelRI, uint64_t pool) {
  return guarded(__func__, [&] { runtime::set_graph_pool(modelRI, pool); });
}
