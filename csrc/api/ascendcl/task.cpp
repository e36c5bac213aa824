// A client's own code as a task.
#include "api/ascendcl/operands.h"
#include "api/boundary.h"
#include "runtime/client_task.h"

using namespace hostnpu;
using api::guarded;
using api::required;

aclError hostnpuCreateTask(const hostnpuTaskInfo* info, hostnpuTask** task) {
  return guarded(__func__, [&] {
    const hostnpuTaskInfo& given = required(info, "info");
    hostnpuTask*& result = required(task, "task");
    api::check_not_null(given.body, "body");
    const auto work = [body = given.body, context = given.context](
                          std::span<std::byte* const> hosts, void* hold) {
      hostnpuTaskRun run{reinterpret_cast<void* const*>(hosts.data()),
                         static_cast<hostnpuHold*>(hold), nullptr};
      const aclError status = body(context, &run);
      if (status == ACL_SUCCESS) return;
      fail(static_cast<Status>(status), run.message != nullptr ? run.message : "its body failed");
    };
    result = static_cast<hostnpuTask*>(runtime::create_client_task(
        given.name, api::to_operands(given.operands, given.operandCount),
        {work, given.release, given.context, given.holdsMemory}));
  });
}

aclError hostnpuDestroyTask(hostnpuTask* task) {
  return guarded(__func__, [&] { runtime::destroy_client_task(task); });
}

aclError hostnpuSubmitTask(hostnpuTask* task, aclrtStream stream, uint32_t flags,
                           hostnpuHold** hold) {
  return guarded(__func__, [&] {
    api::check_range("flags", flags, 0U, HOSTNPU_SUBMIT_SKIP_BODY | HOSTNPU_SUBMIT_FINDS_OPERANDS);
    const bool skips = (flags & HOSTNPU_SUBMIT_SKIP_BODY) != 0;
    void* const taken = runtime::submit_client_task(
        task, stream, skips ? runtime::Mode::SkipBody : runtime::Mode::Run,
        (flags & HOSTNPU_SUBMIT_FINDS_OPERANDS) != 0);
    if (hold != nullptr) *hold = static_cast<hostnpuHold*>(taken);
  });
}

aclError hostnpuDeclareAccesses(const hostnpuOperand* operands, size_t count) {
  return guarded(__func__,
                 [&] { runtime::declare_found_operands(api::to_operands(operands, count)); });
}

aclError hostnpuStreamWaitHold(aclrtStream stream, hostnpuHold* hold) {
  return guarded(__func__, [&] { runtime::block_for_hold(stream, hold); });
}
