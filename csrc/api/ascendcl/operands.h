// Checks the operands that a client describes, and converts them.
#pragma once

#include <algorithm>
#include <vector>

#include "api/arguments.h"
#include "hostnpu/hostnpu.h"
#include "runtime/operand.h"

namespace hostnpu::api {

// The runtime counts the elements, reads and writes them, and trusts them to lie within `bytes`.
inline void check_layout(const runtime::Operand& operand) {
  int64_t count = 1;
  uint64_t span = 1;
  bool valid = true;
  for (size_t axis = 0; axis < operand.shape.size() && valid; ++axis) {
    const int64_t size = operand.shape[axis];
    uint64_t reach = 0;
    valid = size > 0 && (operand.strides[axis] >= 0 || size == 1) &&
            !__builtin_mul_overflow(size - 1, operand.strides[axis], &reach) &&
            !__builtin_add_overflow(span, reach, &span) &&
            !__builtin_mul_overflow(count, size, &count);
  }
  // A client may have a dtype that the API lacks.
  const int element_bits = std::max(bits_of(operand.dtype), 1);
  uint64_t bits = 0;
  if (valid && !__builtin_mul_overflow(span, element_bits, &bits) &&
      (bits - 1) / 8 < operand.bytes) {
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
