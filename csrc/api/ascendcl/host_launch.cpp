// What hostnpu.h offers a client that runs its own code on device memory, and allocates it.
#include <vector>

#include "api/arguments.h"
#include "api/ascendcl/operands.h"
#include "api/boundary.h"
#include "hostnpu/hostnpu.h"
#include "runtime/event.h"
#include "runtime/hold.h"
#include "runtime/host_launch.h"
#include "runtime/memory.h"
#include "runtime/synchronize.h"

using namespace hostnpu;
using api::check_not_null;
using api::guarded;
using api::required;
using api::to_operands;

aclError hostnpuTakeStreamFault(aclrtStream stream) {
  return guarded(__func__, [&] { runtime::throw_stream_fault(stream); });
}

aclError hostnpuGetHostPointer(const void* address, size_t bytes, void** host) {
  return guarded(__func__, [&] {
    void*& result = required(host, "host");
    check_not_null(address, "address");
    result = runtime::host_pointer(address, bytes);
  });
}

aclError hostnpuAwaitTurn(aclrtStream stream) {
  return guarded(__func__, [&] { runtime::await_turn(stream); });
}

aclError hostnpuDeclareHostLaunch(const char* name, const hostnpuOperand* operands, size_t count,
                                  aclrtStream stream) {
  return guarded(__func__, [&] {
    runtime::declare_host_launch(stream, runtime::host_task(name, to_operands(operands, count)));
  });
}

aclError hostnpuDeclareHostLaunchOnParts(const char* name, const hostnpuOperand* operands,
                                         size_t count, size_t listed, aclrtStream stream) {
  return guarded(__func__, [&] {
    runtime::Task task = runtime::host_task(name, to_operands(operands, count));
    task.unlisted_operands = count - std::min(listed, count);
    runtime::declare_host_launch(stream, task);
  });
}

aclError hostnpuHoldMemory(const hostnpuOperand* operands, size_t count, hostnpuHold** hold) {
  return guarded(__func__, [&] {
    hostnpuHold*& result = required(hold, "hold");
    result = static_cast<hostnpuHold*>(runtime::hold_memory(to_operands(operands, count)));
  });
}

aclError hostnpuReleaseHold(hostnpuHold* hold) {
  return guarded(__func__, [&] { runtime::release_hold(hold); });
}

bool hostnpuAnyHold() { return runtime::any_hold(); }

aclError hostnpuAwaitHolds(const hostnpuOperand* operands, size_t count) {
  return guarded(__func__, [&] {
    const std::vector<runtime::Operand> converted = to_operands(operands, count);
    runtime::Lock lock = runtime::lock_runtime();
    runtime::await_holds(lock, converted);
  });
}

aclError hostnpuWouldWait(const hostnpuOperand* operands, size_t count, aclrtStream stream,
                          bool* waits) {
  return guarded(__func__, [&] {
    bool& result = required(waits, "waits");
    result = runtime::would_wait(stream, to_operands(operands, count));
  });
}

aclError hostnpuRetireAccesses(const void* address, size_t bytes, aclrtEvent event, bool* done) {
  return guarded(__func__, [&] {
    bool& result = required(done, "done");
    result = runtime::retire_accesses(event, address, bytes);
  });
}

aclError hostnpuNoteFree(const void* address, size_t bytes, aclrtStream stream, uint64_t pool) {
  return guarded(__func__, [&] { runtime::note_free(address, bytes, stream, pool); });
}

aclError hostnpuSetPinnedExtent(const void* hostPtr, size_t bytes) {
  return guarded(__func__, [&] { runtime::set_pinned_extent(hostPtr, bytes); });
}
