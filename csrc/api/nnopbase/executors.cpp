// Keeping an executor for more than one launch.
#include "api/boundary.h"
#include "api/objects/objects.h"
#include "ops/checks.h"

using namespace hostnpu;
using namespace hostnpu::api;
using runtime::Access;

namespace {

Executor& live_executor(aclOpExecutor* executor) {
  if (executor == nullptr) fail(Status::NullExecutor, "executor is null, but is required.");
  return executors.get("executor", executor);
}

// `index` counts the executor's tensors that have any of the bits of `among`.
aclnnStatus rebind(const char* function, Access among, aclOpExecutor* executor, size_t index,
                   aclTensor* tensor, void* address) {
  return guarded(function, [&] {
    Executor& object = live_executor(executor);
    TensorObject& descriptor = tensors.get("tensor", tensor);
    require_pointer("addr", address);
    size_t seen = 0;
    for (size_t slot = 0; slot < object.task.operands.size(); ++slot) {
      if ((static_cast<int>(object.task.operands[slot].access) & static_cast<int>(among)) == 0)
        continue;
      if (seen++ != index) continue;
      object.place(slot, address);
      object.has_new_addresses = true;
      descriptor.data = address;
      return;
    }
    ops::refuse("index is ", index, ", but must be below ", seen, " for ", object.op->name, '.');
  });
}

}  // namespace

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return guarded(__func__, [&] { live_executor(executor).repeatable = true; });
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return guarded(__func__, [&] {
    live_executor(executor).task.body.reset();
    executors.destroy("executor", executor);
  });
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                  void* addr) {
  return rebind(__func__, Access::Read, executor, index, tensor, addr);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                   void* addr) {
  return rebind(__func__, Access::Write, executor, index, tensor, addr);
}

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return rebind(__func__, Access::ReadWrite, executor, index, tensor, addr);
}
