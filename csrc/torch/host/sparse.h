// Sparse tensors as what they are to the host route: a few strided tensors and a shape.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

namespace hostnpu::backend {

// A sparse tensor with the layout and dtype of `model`, ready for assign_sparse.
at::Tensor empty_sparse_like(const at::Tensor& model, c10::Device device);

// Gives `to` the shape of `from`, and `convert(part)` for each tensor of indices or values.
void assign_sparse(const at::Tensor& to, const at::Tensor& from,
                   c10::function_ref<at::Tensor(const at::Tensor&)> convert);

}  // namespace hostnpu::backend
