// What the operators that update training state in place share.
#pragma once

#include "ops/checks.h"
#include "ops/plan.h"

namespace hostnpu::ops {

inline void require_one_element(const Tensor& tensor) {
  if (tensor.numel() == 1) return;
  refuse(tensor.name, " has shape ", tensor.shape, ", but must have one element.");
}

// Plan::contiguous_output, but its stand-in starts with the values of `tensor`.
inline Tensor contiguous_in_place(Plan& plan, const Tensor& tensor) {
  const Tensor staged = plan.contiguous_output(tensor, tensor.dtype);
  if (!tensor.is_contiguous()) plan.copy(staged, tensor);
  return staged;
}

}  // namespace hostnpu::ops
