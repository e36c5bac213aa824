#include "ops/elementwise.h"

namespace hostnpu::ops {

DType common_type(const Tensor& a, const Tensor& b) {
  if (const auto common = promote(a.dtype, b.dtype)) return *common;
  refuse(a.name, " has dtype ", a.dtype, " and ", b.name, " has dtype ", b.dtype,
         ", which cannot be promoted to a common type.");
}

void require_broadcast_shape(const Tensor& out, std::span<const Tensor* const> inputs) {
  Dims shape;
  for (const Tensor* input : inputs) {
    if (input == nullptr || input->shape == shape) continue;
    const auto merged = broadcast(input->shape, shape);
    if (!merged) {
      refuse(input->name, " has shape ", input->shape, ", which does not broadcast with ", shape,
             ", the shape of the inputs before it.");
    }
    shape = *merged;
  }
  require_shape(out, shape);
}

}  // namespace hostnpu::ops
