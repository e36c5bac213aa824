// What hostnpu.h offers a client that runs its own code on device memory, and allocates it.
#include <algorithm>
#include <array>
#include <vector>

#include "api/arguments.h"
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

namespace {

constexpr size_t kInlineOperands = 8;

// The race checker does arithmetic on the strides, and trusts them to stay within `bytes`.
void check_layout(const runtime::Operand& operand) {
  uint64_t last = 0;
  bool valid = true;
  for (size_t axis = 0; axis < operand.shape.size() && valid; ++axis) {
    const int64_t size = operand.shape[axis];
    uint64_t reach = 0;
    valid = size > 0 && (operand.strides[axis] >= 0 || size == 1) &&
            !__builtin_mul_overflow(size - 1, operand.strides[axis], &reach) &&
            !__builtin_add_overflow(last, reach, &last);
  }
  uint64_t last_bit = 0;
  if (valid && !__builtin_mul_overflow(last, bits_of(operand.dtype), &last_bit) &&
      last_bit / 8 < operand.bytes) {
    return;
  }
  fail(Status::InvalidParam, "an operand with shape [", join(operand.shape), "] and strides [",
       join(operand.strides), "] does not fit its ", operand.bytes, " bytes");
}

runtime::Operand to_operand(const hostnpuOperand& given) {
  api::check_range("access", given.access, HOSTNPU_ACCESS_READ, HOSTNPU_ACCESS_READ_WRITE);
  if (given.rank != 0) {
    check_not_null(given.shape, "shape");
    check_not_null(given.strides, "strides");
  }
  const runtime::Operand operand{"an operand",
                                 given.address,
                                 given.bytes,
                                 static_cast<DType>(given.dtype),
                                 {given.shape, given.rank},
                                 {given.strides, given.rank},
                                 static_cast<runtime::Access>(given.access)};
  if (operand.bytes != 0) check_layout(operand);
  return operand;
}

std::vector<runtime::Operand> to_operands(const hostnpuOperand* operands, size_t count) {
  if (count != 0) check_not_null(operands, "operands");
  std::vector<runtime::Operand> converted(count);
  std::transform(operands, operands + count, converted.begin(), to_operand);
  return converted;
}

}  // namespace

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
    if (count != 0) check_not_null(operands, "operands");
    std::array<runtime::Operand, kInlineOperands> few;
    std::vector<runtime::Operand> many(count > few.size() ? count : 0);
    const std::span converted(many.empty() ? few.data() : many.data(), count);
    std::transform(operands, operands + count, converted.begin(), to_operand);
    runtime::declare_host_launch(stream, name, converted);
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

aclError hostnpuRetireAccesses(const void* address, size_t bytes, aclrtEvent event, bool* done) {
  return guarded(__func__, [&] {
    bool& result = required(done, "done");
    result = runtime::retire_accesses(event, address, bytes);
  });
}

aclError hostnpuSetPinnedExtent(const void* hostPtr, size_t bytes) {
  return guarded(__func__, [&] { runtime::set_pinned_extent(hostPtr, bytes); });
}
