// Checks the operands that a client describes, and converts them.
#pragma once

#include <algorithm>
#include <vector>

#include "api/arguments.h"
#include "hostnpu/hostnpu.h"
#include "runtime/operand.h"

namespace hostnpu::api {

// The race checker does arithmetic on the strides, and trusts them to stay within `bytes`.
inline void check_layout(const runtime::Operand& operand) {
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

inline runtime::Operand to_operand(const hostnpuOperand& given) {
  check_range("access", given.access, HOSTNPU_ACCESS_READ, HOSTNPU_ACCESS_READ_WRITE);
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

inline std::vector<runtime::Operand> to_operands(const hostnpuOperand* operands, size_t count) {
  if (count != 0) check_not_null(operands, "operands");
  std::vector<runtime::Operand> converted(count);
  std::transform(operands, operands + count, converted.begin(), to_operand);
  return converted;
}

}  // namespace hostnpu::api
