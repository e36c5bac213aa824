// Bridges PyTorch's type promotion and the operators'. PyTorch lets numbers and 0-dim tensors yield
// to the other operand, while to an operator every tensor counts the same.
#pragma once

#include <ATen/TensorIterator.h>

#include "torch/aclnn/copy.h"

namespace hostnpu::backend {

// `input` on the device, converted first only if it would widen the operator's result.
inline c10::MaybeOwned<at::Tensor> operand(const at::TensorIteratorBase& op,
                                           const at::Tensor& input) {
  const c10::ScalarType common = op.common_dtype();
  const c10::ScalarType own = input.scalar_type();
  if (!input.is_cpu() && (own == common || c10::promoteTypes(own, common) == common)) {
    return c10::MaybeOwned<at::Tensor>::borrowed(input);
  }
  return c10::MaybeOwned<at::Tensor>::owned(converted(input, common, op.device()));
}

// `input` as the tensor of an operator's scalar form, converted first only if promoting it with
// `scalar` would not give PyTorch's result type.
inline c10::MaybeOwned<at::Tensor> operand_beside(const at::TensorIteratorBase& op,
                                                  const at::Tensor& input,
                                                  const c10::Scalar& scalar) {
  const c10::ScalarType common = op.common_dtype();
  const c10::ScalarType own = input.scalar_type();
  const bool widened_alike = (scalar.isFloatingPoint() && common == c10::kFloat &&
                              c10::isIntegralType(own, /*includeBool=*/true));
  if (own == common || widened_alike) return operand(op, input);
  return c10::MaybeOwned<at::Tensor>::owned(converted(input, common, op.device()));
}

}  // namespace hostnpu::backend
