// What the dispatcher kernels of elementwise operators share. Mostly it bridges two kinds of type
// promotion: PyTorch lets numbers and 0-dim tensors yield to the other operand, while to an
// operator every tensor counts the same.
#pragma once

#include <ATen/TensorIterator.h>

#include "torch/aclnn/copy.h"
#include "torch/aclnn/structured.h"

namespace hostnpu::backend {

using Iterator = at::TensorIteratorBase;

// An operator with these inputs and one output.
template <class... Inputs>
using OperatorOf = Operator<aclnnStatus (*)(Inputs..., aclTensor*, uint64_t*, aclOpExecutor**)>;

// `input` on the device, converted first only if it would widen the operator's result.
c10::MaybeOwned<at::Tensor> operand(const Iterator& op, const at::Tensor& input);

// `input` as the tensor of an operator's scalar form, converted first only if promoting it with
// `scalar` would not give PyTorch's result type.
c10::MaybeOwned<at::Tensor> operand_beside(const Iterator& op, const at::Tensor& input,
                                           const c10::Scalar& scalar);

// The value of a 0-dim CPU tensor, which is how Python numbers reach a kernel.
c10::Scalar number(const at::Tensor& tensor);

// The iterator of an operator that is not structured. It checks, resizes or allocates `out`.
at::TensorIterator iterate(const at::Tensor& out, c10::ScalarType dtype,
                           std::initializer_list<at::Tensor> inputs);

// Registers an operator that takes just the schema's tensors and then the output.
template <class Meta>
void elementwise(const Forms& forms, OperatorOf<const aclTensor*> unary) {
  structured<Meta>(forms, [unary](const Iterator& op, const Outputs& out, const at::Tensor& a) {
    launch(unary, *operand(op, a), out[0]);
  });
}

template <class Meta>
void elementwise(const Forms& forms, OperatorOf<const aclTensor*, const aclTensor*> binary) {
  structured<Meta>(forms, [binary](const Iterator& op, const Outputs& out, const at::Tensor& a,
                                   const at::Tensor& b) {
    launch(binary, *operand(op, a), *operand(op, b), out[0]);
  });
}

// The same for a unary operator that PyTorch has no meta function for, and that keeps the dtype.
void elementwise(const Forms& forms, OperatorOf<const aclTensor*> unary);

}  // namespace hostnpu::backend
