#include "ops/tensor.h"

#include <utility>

namespace hostnpu::ops {

Tensor Tensor::narrow(int axis, int64_t start, int64_t length) const {
  Tensor result = *this;
  result.offset += start * strides[axis];
  result.shape[axis] = length;
  return result;
}

Tensor Tensor::select(int axis, int64_t index) const {
  Tensor result = narrow(axis, index, 1);
  result.shape.erase(axis);
  result.strides.erase(axis);
  return result;
}

Tensor Tensor::unsqueeze(int axis) const {
  Tensor result = *this;
  result.shape.insert(axis, 1);
  result.strides.insert(axis, axis < rank() ? shape[axis] * strides[axis] : 1);
  return result;
}

Tensor Tensor::with_rank(int target) const {
  Tensor result = *this;
  while (result.rank() < target) result = result.unsqueeze(0);
  return result;
}

Tensor Tensor::transpose(int a, int b) const {
  Tensor result = *this;
  std::swap(result.shape[a], result.shape[b]);
  std::swap(result.strides[a], result.strides[b]);
  return result;
}

Tensor Tensor::expand(const Dims& target) const {
  Tensor result = *this;
  result.shape = target;
  result.strides = Dims::filled(target.size(), 0);
  const int lead = target.size() - rank();
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) result.strides[lead + axis] = strides[axis];
  }
  return result;
}

Tensor Tensor::view(const Dims& target) const {
  Tensor result = *this;
  result.shape = target;
  result.strides = contiguous_strides(target);
  return result;
}

Tensor pair_member(const Tensor& tensor, int member, bool neighbours) {
  const int axis = tensor.rank() - 1;
  const int64_t pairs = tensor.shape[axis] / 2;
  Tensor result = tensor.narrow(axis, neighbours ? member : member * pairs, pairs);
  if (neighbours) result.strides[axis] *= 2;
  return result;
}

}  // namespace hostnpu::ops
