#include "torch/client/task.h"

#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/Exception.h>

#include <memory>
#include <tuple>

#include "torch/client/status.h"

namespace hostnpu::backend {
namespace {

aclError run_task_body(void* context, hostnpuTaskRun* run) {
  thread_local std::string message;
  try {
    // The thread that happens to run it may be under autocast, or under a dispatch mode.
    c10::impl::PODLocalDispatchKeySet plain{};
    plain.set_included(c10::DispatchKeySet(c10::DispatchKey::BackendSelect));
    plain.set_excluded(c10::autograd_dispatch_keyset_with_ADInplaceOrView |
                       c10::autocast_dispatch_keyset);
    const c10::impl::ForceDispatchKeyGuard keys{c10::impl::LocalDispatchKeySet(plain)};
    (*static_cast<TaskBody*>(context))(*run);
    return ACL_SUCCESS;
  } catch (const std::exception& error) {
    message = message_of(error);
    run->message = message.c_str();
    return dynamic_cast<const c10::DistBackendError*>(&error) != nullptr
               ? HOSTNPU_ERROR_COMMUNICATION
               : ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
  }
}

}  // namespace

hostnpuHold* submit_task(const char* name, c10::ArrayRef<hostnpuOperand> operands, TaskBody body,
                         aclrtStream stream, bool holds_memory) {
  auto context = std::make_unique<TaskBody>(std::move(body));
  const hostnpuTaskInfo info{.name = name,
                             .operands = operands.data(),
                             .operandCount = operands.size(),
                             .body = run_task_body,
                             .context = context.get(),
                             .release = [](void* kept) { delete static_cast<TaskBody*>(kept); },
                             .holdsMemory = holds_memory};
  const char* const call = name != nullptr ? name : "hostnpuSubmitTask";
  hostnpuTask* task = nullptr;
  check(hostnpuCreateTask(&info, &task), call);
  std::ignore = context.release();
  hostnpuHold* hold = nullptr;
  const aclError status = hostnpuSubmitTask(task, stream, 0, &hold);
  hostnpuDestroyTask(task);
  check(status, call);
  return hold;
}

bool would_wait(c10::ArrayRef<hostnpuOperand> operands, aclrtStream stream) {
  bool waits = false;
  check(hostnpuWouldWait(operands.data(), operands.size(), stream, &waits), "hostnpuWouldWait");
  return waits;
}

void await_turn(c10::ArrayRef<hostnpuOperand> operands, aclrtStream stream) {
  check(hostnpuAwaitHolds(operands.data(), operands.size()), "hostnpuAwaitHolds");
  check(hostnpuAwaitTurn(stream), "hostnpuAwaitTurn");
}

}  // namespace hostnpu::backend
