#include "base/dims.h"

#include <ostream>

#include "base/error.h"

namespace hostnpu {

void Dims::overflow() {
  fail(Status::InvalidArgument, "A shape cannot be larger than ", kMaxRank, " dimensions.");
}

std::ostream& operator<<(std::ostream& stream, const Dims& dims) {
  return stream << '[' << join(dims) << ']';
}

Dims contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  int64_t step = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

bool is_contiguous(const Dims& shape, const Dims& strides) {
  if (shape.product() == 0) return true;
  int64_t step = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != step) return false;
    step *= shape[axis];
  }
  return true;
}

std::optional<Dims> broadcast(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Dims result = a;
  const int lead = a.size() - b.size();
  for (int axis = 0; axis < b.size(); ++axis) {
    int64_t& size = result[lead + axis];
    if (size == 1) size = b[axis];
    if (size != b[axis] && b[axis] != 1) return std::nullopt;
  }
  return result;
}

}  // namespace hostnpu
